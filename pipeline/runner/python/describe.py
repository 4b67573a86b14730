"""Prints where this interpreter and its packages live, so that the sandbox can let a job read them."""

import sys

# The working folder is the task's, whose files must not be imported outside the sandbox.
sys.path[:] = [path for path in sys.path if path]

import json  # noqa: E402
import os  # noqa: E402
import site  # noqa: E402


def editable_installs(folder: str) -> "list[str]":
    """The source folders that `pip install -e` has linked into `folder`."""
    sources = []
    for name in os.listdir(folder) if os.path.isdir(folder) else []:
        record = os.path.join(folder, name, "direct_url.json")
        if name.endswith(".dist-info") and os.path.isfile(record):
            with open(record, encoding="utf-8") as file:
                origin = json.load(file)
            if origin.get("dir_info", {}).get("editable"):
                from urllib.parse import unquote, urlparse

                sources.append(unquote(urlparse(origin["url"]).path))
    return sources


description = {
    "executable": sys.executable,
    "prefixes": [sys.prefix, sys.base_prefix, sys.exec_prefix, sys.base_exec_prefix],
    "packages": sys.path + [source for path in sys.path for source in editable_installs(path)],
    "user_base": site.USER_BASE if site.ENABLE_USER_SITE else None,
}
print(json.dumps(description))
