"""Serving an OpenStack API under gunicorn."""

from tests.live.stack.ports import LOOPBACK, answers
from tests.live.stack.programs import python_program


def serve(supervisor, name, application, port, folder, env=None, workers=1):
    # The application would parse gunicorn's command line as its own, so there is none.
    settings = {
        "wsgi_app": application,
        "bind": f"{LOOPBACK}:{port}",
        "workers": workers,
        "threads": 8,
        "timeout": 300,
        "preload_app": True,
        "control_socket_disable": True,
    }
    (folder / "gunicorn.conf.py").write_text(
        "".join(f"{setting} = {value!r}\n" for setting, value in settings.items())
    )
    server = supervisor.start(name, [python_program("gunicorn", "gunicorn")], folder, env=env)
    server.wait_until_ready(lambda: answers(f"http://{LOOPBACK}:{port}/"))
