"""What the reducer is to know of the configuration, with what has to be looked up on this machine."""

from collections.abc import Mapping
from pathlib import Path
from zoneinfo import ZoneInfo

import structlog

from openarms.config import Config, ProjectConfig
from openarms.core.fleet import Check, Fleet, Place, Project, Role, SeatSpec, Times
from openarms.errors import Problem
from openarms.seats.keys import SeatKeys
from openarms.seats.providers.base import Provider
from openarms.work import copies, repository
from openarms.work.git import Git

log = structlog.get_logger(__name__)


def owners_zone(config: Config) -> ZoneInfo:
    if config.file.timezone:
        return ZoneInfo(config.file.timezone)
    from tzlocal import get_localzone_name

    try:
        return ZoneInfo(get_localzone_name() or "UTC")
    except (KeyError, ValueError):
        log.warning("This machine's time zone has no name, so times are in UTC. Set timezone in config.toml")
        return ZoneInfo("UTC")


async def build(
    config: Config, providers: Mapping[str, Provider], keys: SeatKeys, git: Git, zone: ZoneInfo
) -> Fleet:
    file = config.file
    projects = {name: await _project(config, name, project, git) for name, project in file.projects.items()}
    seats = {}
    for name, seat in file.seats.items():
        folder, provider = str(file.folder_of(seat)), providers[name]
        root = projects[seat.project].repository if seat.project else None
        copy = None
        if root and seat.role is Role.WORKER and not seat.pane:
            copy = str(copies.copy_of(repository.store_of(config.home.worktrees, root), name))
        launched_with = seat.model_dump_json(
            include={"role", "provider", "command", "pane", "env", "pass_env", "approvals"}
        )
        seats[name] = SeatSpec(
            name,
            seat.role,
            folder,
            seat.project,
            # Signed, so that it gives away no value in `env`, and changes if the seats' keys do.
            keys.sign(f"{config.home.root}\n{folder}\n{copy}\n{launched_with}"),
            copy,
            adopted=seat.pane is not None,
            interruptible=provider.interrupt_key is not None,
            agent=f"{seat.provider} {provider.command or seat.pane}",
            provider=seat.provider,
            edits_freely=seat.approvals == "edits",
            dismisses_dialogs=provider.dismisses_dialogs,
            denial_ends_turn=provider.denial_ends_turn,
        )
    return Fleet(
        seats,
        projects,
        Place(config.settings.telegram_chat_id),
        Times(**file.times),
        file.max_rounds,
        file.on_limit == "handover",
        zone.key,
        f"{file.digest.minute} {file.digest.hour} * * *" if file.digest else "",
    )


async def _project(config: Config, name: str, project: ProjectConfig, git: Git) -> Project:
    root = await repository.root_of(git, Path(project.path))
    if root is None and (keys := project.model_fields_set & {"base", "setup", "after_merge"}):
        raise Problem(
            f"In {config.home.config}:\n  projects.{name}.{min(keys)}: it needs a git repository, "
            f"and {project.path} is a plain folder"
        )
    return Project(
        str(project.path),
        tuple(Check(*check) for check in project.checks.items()),
        str(root) if root else None,
        project.base,
        project.setup or "",
        tuple(project.check_wrapper),
        tuple(project.protect),
        project.merge == "auto",
        project.after_merge or "",
        tuple(project.allow),
    )
