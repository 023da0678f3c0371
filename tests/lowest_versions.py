"""Print the lowest version of each dependency that pyproject.toml allows."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirements in (project["dependencies"], *(extras[name] for name in extras if name != "dev")):
    print("\n".join(requirements).replace(">=", "=="))
