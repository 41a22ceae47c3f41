"""The polling agent's side: from libvirt and the stock pollsters to the bus."""
