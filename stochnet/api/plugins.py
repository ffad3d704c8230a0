"""Users' own schemes, networks, callbacks and baselines: as objects, or by name from a `--plugin` file."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

from ..core.errors import StochnetError, unknown
from ..core.registry import NETWORKS
from ..core.runtime import import_keras
from ..schemes.scheme import Scheme

defined: dict[str, Any] = {}  # what the plug-in files define, by name


def import_plugin(path: Path) -> None:
    """Run a Python file as a module. Its schemes and networks register themselves."""
    spec = importlib.util.spec_from_file_location(f"stochnet_plugin_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise StochnetError(f"--plugin takes a Python file, and {path} is not one.")
    import_keras()  # quietly, before the file does
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent.resolve()))  # so that it can import the files beside it
    spec.loader.exec_module(module)
    defined.update({name: value for name, value in vars(module).items() if not name.startswith("_")})


def settings_of(scheme: Any, network: Any) -> dict[str, Any]:
    """What a run records of a scheme and a network, each given by name or as an object."""
    settings: dict[str, Any] = {}
    if isinstance(scheme, type) and issubclass(scheme, Scheme):
        scheme = scheme.name
    if isinstance(scheme, Scheme):
        if attributes := set(vars(scheme)) - {"settings"}:
            raise StochnetError(
                f"The scheme '{scheme.name}' keeps {', '.join(sorted(attributes))} as attributes, which a run cannot "
                "record. Declare them in a `Settings` class of the scheme, and read them from `config`."
            )
        settings, scheme = dict(scheme.settings), scheme.name
    if network in NETWORKS.values():
        network = network.registered_name
    for name, value, wanted in (
        ("scheme", scheme, "a stochnet.Scheme"),
        ("network", network, "a subclass of stochnet.Network"),
    ):
        if not isinstance(value, str | None):
            raise StochnetError(f"{name} must be a name or {wanted}, and not {value!r:.60}.")
        if value is not None:
            settings[name] = value
    return settings


def callback(given: Any) -> Any:
    """A Keras callback or a function. A class is made into one."""
    if isinstance(given, str):
        if given not in defined:
            raise unknown("callback", given, defined) if defined else StochnetError(f"'{given}' needs its --plugin.")
        given = defined[given]
    given = given() if isinstance(given, type) else given
    if not (callable(given) or hasattr(given, "on_epoch_end")):
        raise StochnetError(f"A callback must be a keras.callbacks.Callback or a function, and not {given!r:.60}.")
    return given
