"""maturin's build backend, with the native `ocpcheck` command among the wheel's scripts.

An entry point would start the interpreter first, which changes the command's signals and adds to its memory.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import maturin

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"

get_requires_for_build_wheel = maturin.get_requires_for_build_wheel
get_requires_for_build_editable = maturin.get_requires_for_build_editable
get_requires_for_build_sdist = maturin.get_requires_for_build_sdist


def build_command(config_settings: Mapping[str, Any] | None) -> str:
    """Builds the command as maturin is told to build the module, and returns its path."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    parser.add_argument("--target-dir")
    for flag in ("--locked", "--offline", "--frozen"):
        parser.add_argument(flag, action="store_true")
    given, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(config_settings))
    flags = [
        "--" + name.replace("_", "-") + ("" if value is True else f"={value}")
        for name, value in vars(given).items()
        if value
    ]
    # On a machine without Rust, maturin has asked for this package, which fetches it.
    if "puccinialin" in get_requires_for_build_wheel(config_settings):
        import puccinialin

        os.environ.update(puccinialin.setup_rust())
    # With the module's package selected too, the module's build finds their common crates compiled.
    selection = ["--package=ocpcheck-cli", "--package=ocpcheck-python", "--bin=ocpcheck"]
    strip = "--config=profile.release.package.ocpcheck-cli.strip=true"
    cargo = ["cargo", "build", "--message-format=json-render-diagnostics", strip, *selection, *flags]
    messages = subprocess.run(cargo, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    [command] = filter(None, (json.loads(message).get("executable") for message in messages))
    return str(command)


@contextmanager
def wheel_data(*scripts: str) -> Iterator[None]:
    """Makes the folder that `tool.maturin.data` names."""
    folder = Path(maturin.get_config()["data"])
    (folder / "scripts").mkdir(parents=True, exist_ok=True)
    try:
        for script in scripts:
            shutil.copy(script, folder / "scripts")
        yield
    finally:
        shutil.rmtree(folder)


def build_wheel(
    wheel_directory: str, config_settings: Mapping[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    with wheel_data(build_command(config_settings)):
        return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Mapping[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    with wheel_data(build_command(config_settings)):
        return maturin.build_editable(wheel_directory, config_settings, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: Mapping[str, Any] | None = None) -> str:
    with wheel_data():
        return maturin.build_sdist(sdist_directory, config_settings)


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Mapping[str, Any] | None = None) -> str:
    with wheel_data():
        return maturin.prepare_metadata_for_build_wheel(metadata_directory, config_settings)


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
