import os
import subprocess
import sys
from pathlib import Path


def bash(script, folder, **variables):
    """Run a script with this environment's programs on the path."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command, environment = ["bash", "-eo", "pipefail", "-c", script], os.environ | {"PATH": path} | variables
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
