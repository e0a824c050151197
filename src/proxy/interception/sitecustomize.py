"""Sends Python's clients through toxiagent's forward proxy where variables alone would not.

Python imports this file at its start, because its folder is on PYTHONPATH. It may be any Python from 3.8 on.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))
AUTHORITY = os.path.join(os.path.dirname(FOLDER), "forward-ca.pem")
# A bundle with this many roots is a copy of the public ones.
PUBLIC_ROOTS = 50


def patch_ssl(ssl: ModuleType) -> None:
    """Adds the proxy's CA to the roots that a package has brought with it, and to a copy of the public roots.

    A file that the program itself has pinned is left as it is.
    """
    load = ssl.SSLContext.load_verify_locations

    @functools.wraps(load)
    def load_with_authority(context: Any, cafile: Any = None, *arguments: Any, **options: Any) -> None:
        load(context, cafile, *arguments, **options)
        folders = os.fsdecode(cafile or "").split(os.sep)
        is_of_package = "site-packages" in folders or "dist-packages" in folders
        if is_of_package or context.cert_store_stats()["x509"] >= PUBLIC_ROOTS:
            load(context, AUTHORITY)

    ssl.SSLContext.load_verify_locations = load_with_authority


def patch_aiohttp(client: ModuleType) -> None:
    """Makes a session read the proxy variables, which by default it does not."""
    initialize = client.ClientSession.__init__

    @functools.wraps(initialize)
    def initialize_trusting(session: Any, *arguments: Any, **options: Any) -> None:
        initialize(session, *arguments, **{**options, "trust_env": True})

    client.ClientSession.__init__ = initialize_trusting


PATCHES: dict[str, Callable[[ModuleType], None]] = {"ssl": patch_ssl, "aiohttp.client": patch_aiohttp}


class PatchOnImport:
    """Patches a module when the program imports it, so that this file slows no other program down."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in PATCHES else None
        if spec is None or spec.loader is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            # One loader serves all the modules of a zip file.
            if module.__name__ == name:
                PATCHES[name](module)

        loader.exec_module = execute_and_patch
        return spec


def run_hidden_sitecustomize() -> None:
    """Runs the file of the same name that this one hides, if the system or the user has one."""
    folders = [os.path.abspath(folder) for folder in sys.path]
    later = folders[folders.index(FOLDER) + 1 :]
    spec = PathFinder.find_spec("sitecustomize", [folder for folder in later if folder != FOLDER])
    if spec is not None and spec.loader is not None:
        module = sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(module)


sys.meta_path.insert(0, PatchOnImport())
for imported in PATCHES.keys() & sys.modules.keys():
    PATCHES[imported](sys.modules[imported])
run_hidden_sitecustomize()
