"""A run's config: its task's settings, joined by those of its scheme and its network where these are plug-ins."""

from annotationlib import get_annotations
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from .. import schemes, tasks  # noqa: F401 (these fill the registries)
from ..core.config import Config, Settings, StochasticConfig
from ..core.errors import StochnetError, unknown
from ..core.registry import NETWORKS, SCHEMES, TASKS
from ..schemes.scheme import Scheme


def make_config(task: str, values: Mapping[str, Any]) -> Config:
    config_type = TASKS.named(task).config_type
    plugins = []
    if issubclass(config_type, StochasticConfig):
        plugins.append(SCHEMES.named(values.get("scheme", config_type.model_fields["scheme"].default)))
    if (network := values.get("network")) and network not in config_type.networks:
        if network not in NETWORKS.plugins():
            raise unknown("network", network, [*config_type.networks, *NETWORKS.plugins()])
        plugins.append(NETWORKS[network])
    groups = [plugin.Settings for plugin in plugins if not issubclass(config_type, plugin.Settings)]
    return _joined(config_type, *dict.fromkeys(groups)).of(values)


@cache
def _joined(config_type: type[Config], *groups: type[Settings]) -> type[Config]:
    return type(config_type.__name__, (*groups, config_type), {"__module__": __name__}) if groups else config_type


def scheme_of(config: Config) -> Scheme:
    return SCHEMES.named(config.scheme)()


def refuse_foreign(task: str, names: Iterable[str]) -> None:
    """Refuse settings that the task would ignore. Those that nothing has are left to `make_config`."""
    config_type = TASKS.named(task).config_type
    plugins = [*SCHEMES.values(), *NETWORKS.values()] if issubclass(config_type, StochasticConfig) else []
    own = {name for group in (config_type, *(plugin.Settings for plugin in plugins)) for name in group.model_fields}
    for name in names:
        if name in config_type.derived:
            raise StochnetError(f"{name} cannot be set for the task '{task}': it follows from the preset or the data.")
        owners = [other for other, kind in TASKS.items() if name in kind.config_type.model_fields]
        if owners and name not in own:
            raise StochnetError(f"The task '{task}' has no setting {name}, which is for {', '.join(owners)}.")


def unused(config: Config) -> set[str]:
    """Settings of the task that have no effect under this scheme, network or data."""
    if config.scheme not in SCHEMES or config.scheme in SCHEMES.plugins() or config.network in NETWORKS.plugins():
        return set()  # a plug-in may read any of them
    of_schemes = {name for scheme in SCHEMES.values() for name in scheme.Settings.model_fields}
    return config.unused() | of_schemes - set(scheme_of(config).Settings.model_fields)


def by_owner(config: Config) -> dict[str, list[str]]:
    """The names of a config's settings, under the title of the group that declares each."""
    groups: dict[str, list[str]] = {}
    for name in type(config).model_fields:
        owner = next(group for group in type(config).__mro__ if name in get_annotations(group))
        title = owner.__doc__ or owner.__qualname__.partition(".")[0]
        groups.setdefault(title.splitlines()[0], []).append(name)
    return groups
