"""Writing oslo.config files."""


def write_ini(path, sections):
    """Write {section: {option: value}}. A list repeats its option, and None leaves it out."""
    lines = []
    for section, options in sections.items():
        lines.append(f"[{section}]")
        for option, value in options.items():
            values = value if isinstance(value, list) else [value]
            lines.extend(f"{option} = {each}" for each in values if each is not None)
    path.write_text("\n".join(lines) + "\n")
