"""config.toml and the environment, checked once. Each error names where it is and what would be right."""

import difflib
import io
import os
import re
import shlex
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from dotenv import dotenv_values
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from openarms.core.fleet import Rank, Role, Times
from openarms.errors import Problem, plain_errors
from openarms.home import Home
from openarms.timing import phrases

# Telegram gives this id to every admin who posts anonymously, in any group.
_ANONYMOUS_ADMIN = 1087968824


def _folded(value: object) -> object:
    return value.strip().casefold() if isinstance(value, str) else value


def _words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _one_or_more(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _key_name(value: object) -> object:
    if not isinstance(value, str):
        return value
    name = re.sub(r"[\s+_-]+", "-", value.strip().casefold())
    return {"esc": "escape", "c-c": "ctrl-c"}.get(name, name)


def _span(value: object) -> tuple[time, time]:
    ends = (
        value
        if isinstance(value, list)
        else re.split(r"[-\u2013\u2014~]|\bto\b", str(value), flags=re.IGNORECASE)
    )
    if len(ends) != 2:
        raise ValueError("it is two times of day, such as “22:00-07:00”")
    start, end = (phrases.read_clock(str(end)) for end in ends)
    if start == end:
        raise ValueError("it has to end at another time than it starts")
    return start, end


def _zone(name: str) -> str:
    wanted = name.strip().replace(" ", "_")
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(wanted).key
    known = {zone.casefold(): zone for zone in available_timezones()}
    if wanted.casefold() in known:
        return known[wanted.casefold()]
    nearest = difflib.get_close_matches(wanted.casefold(), known, n=1, cutoff=0.5)
    likely = phrases.ZONE_ALIASES.get(wanted.casefold()) or (known[nearest[0]] if nearest else "UTC")
    raise ValueError(f"“{name}” is not a time zone. It is a name such as “{likely}”")


def _name(value: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,39}", value):
        raise ValueError("a name is 1 to 40 letters, digits, dashes or underscores")
    return value


def _allowed(entry: str) -> str:
    if entry == "*" or re.search(r"\w\*$|:\*$", entry):
        raise ValueError("an entry is an exact command, or its first words, a space and “*”")
    return entry


def _folder(value: Path, info: ValidationInfo) -> Path:
    assert info.context
    folder = Path(info.context["root"], os.path.expanduser(str(value).strip())).resolve()
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    return folder


Name = Annotated[str, AfterValidator(_name)]
Folder = Annotated[Path, AfterValidator(_folder)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


def _refuse_unknown(keys: Any, known: list[str]) -> None:
    for key in keys:
        if key not in known:
            nearest = difflib.get_close_matches(key.casefold(), known, n=1)
            hint = f"Did you mean “{nearest[0]}”?" if nearest else f"Known: {', '.join(known)}."
            raise ValueError(f"“{key}” is not known. {hint}")


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object) -> object:
        if isinstance(data, dict):
            _refuse_unknown(data, list(cls.model_fields))
        return data


class ProjectConfig(_Table):
    path: Folder
    checks: dict[str, Text] = {}
    check_wrapper: Annotated[list[str], BeforeValidator(_words)] = []
    protect: Annotated[list[Text], BeforeValidator(_one_or_more)] = []
    base: Text | None = None
    setup: Text | None = None
    merge: Annotated[Literal["tap", "auto"], BeforeValidator(_folded)] = "tap"
    after_merge: Text | None = None
    allow: Annotated[list[Annotated[Text, AfterValidator(_allowed)]], BeforeValidator(_one_or_more)] = []


class SeatConfig(_Table):
    role: Annotated[Role, BeforeValidator(_folded)]
    provider: Annotated[str, BeforeValidator(_folded)]
    command: Annotated[list[str], BeforeValidator(_words)] = []
    pane: Text | None = None
    project: Text | None = None
    cwd: Folder | None = None
    env: dict[str, str] = {}
    pass_env: list[Text] = []
    approvals: Annotated[Literal["ask", "edits", "own"], BeforeValidator(_folded)] = "ask"
    submit_delay: Annotated[float, Field(ge=0, le=10)] | None = None
    busy_pattern: re.Pattern[str] | None = None
    dialog_pattern: re.Pattern[str] | None = None
    media_folders: Annotated[list[Folder], BeforeValidator(_one_or_more)] = []
    interrupt_key: Annotated[Literal["ctrl-c", "escape"] | None, BeforeValidator(_key_name)] = None

    @model_validator(mode="after")
    def _one_folder(self) -> Self:
        if self.project and self.cwd:
            raise ValueError("give “project” or “cwd”, not both")
        if self.pane and (self.command or self.pass_env):
            raise ValueError("“pane” adopts a running agent, so “command” and “pass_env” cannot apply")
        if self.role is Role.WORKER and not (self.project or self.cwd):
            raise ValueError("a worker needs “project” or “cwd”")
        return self


class FileConfig(_Table):
    language: Annotated[Literal["en", "ko"], BeforeValidator(_folded)] = "en"
    timezone: Annotated[str, AfterValidator(_zone)] | None = None
    digest: Annotated[time | None, BeforeValidator(lambda value: phrases.read_clock(str(value)))] = None
    quiet_hours: Annotated[tuple[time, time] | None, BeforeValidator(_span)] = None
    max_rounds: Annotated[int, Field(ge=1, le=100)] = 3
    on_limit: Annotated[Literal["wait", "handover"], BeforeValidator(_folded)] = "wait"
    projects: dict[Name, ProjectConfig] = {}
    seats: dict[Name, SeatConfig] = {}
    times: dict[str, Seconds] = {}

    @field_validator("times")
    @classmethod
    def _known_times(cls, times: dict[str, float]) -> dict[str, float]:
        _refuse_unknown(times, [field.name for field in fields(Times)])
        return times

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        pms = [name for name, seat in self.seats.items() if seat.role is Role.PM]
        if len(pms) != 1:
            raise ValueError(f'exactly one seat must have role = "pm", and {len(pms)} do')
        panes = [seat.pane for seat in self.seats.values() if seat.pane]
        if len(panes) != len(set(panes)):
            raise ValueError("two seats adopt the same pane")
        for name, seat in self.seats.items():
            if seat.project and seat.project not in self.projects:
                known = ", ".join(self.projects) or "none"
                raise ValueError(f"seats.{name}.project: there is no project “{seat.project}” ({known})")
        return self

    def is_quiet(self, now: time) -> bool:
        if not self.quiet_hours:
            return False
        start, end = self.quiet_hours
        return start <= now < end if start < end else not end <= now < start

    def folder_of(self, seat: SeatConfig) -> Path:
        return self.projects[seat.project].path if seat.project else seat.cwd or Path.home()


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=lambda name: f"OPENARMS_{name.upper()}")

    telegram_bot_token: str = Field(repr=False)
    telegram_chat_id: int
    telegram_owner_ids: frozenset[int] = frozenset()
    telegram_trusted_ids: frozenset[int] = frozenset()
    telegram_member_ids: frozenset[int] = frozenset()
    telegram_viewer_ids: frozenset[int] = frozenset()
    telegram_api_url: str = "https://api.telegram.org"
    telegram_writes_per_minute: Annotated[int, Field(ge=0)] = 20
    telegram_updates: Annotated[Literal["poll", "hermes"], BeforeValidator(_folded)] = "poll"
    vision_api_key: str | None = Field(None, repr=False)
    vision_api_url: str | None = None
    tmux_bin: str = "tmux"
    tmux_socket: str | None = None

    @field_validator("telegram_bot_token")
    @classmethod
    def _token(cls, token: str) -> str:
        if not re.fullmatch(r"\d+:[\w-]+", token, re.ASCII):
            raise ValueError("a bot token is digits, a colon and letters, as BotFather gave it")
        return token

    def rank_of(self, user: int) -> Rank | None:
        """The highest, for somebody who is in two lists."""
        return next((rank for rank in Rank if user in getattr(self, f"telegram_{rank}_ids")), None)

    @field_validator(*(f"telegram_{rank}_ids" for rank in Rank), mode="before")
    @classmethod
    def _listed(cls, ids: str) -> list[str]:
        listed = ids.replace(",", " ").split()
        if str(_ANONYMOUS_ADMIN) in listed:
            raise ValueError(f"{_ANONYMOUS_ADMIN} stands for any anonymous admin; give your own user id")
        return listed

    @field_validator("telegram_api_url")
    @classmethod
    def _root(cls, url: str) -> str:
        if not re.match(r"https?://[^/]", url):
            raise ValueError("it must start with http:// or https://")
        return url.rstrip("/")


@dataclass(frozen=True, slots=True)
class Config:
    home: Home
    file: FileConfig
    settings: Settings
    # The process's environment over the credentials file. It holds secrets.
    variables: Mapping[str, str]


def load_file(home: Home) -> FileConfig:
    if not home.config.exists():
        raise Problem(f"There is no {home.config}. Write one as docs/configuration.md shows.")
    try:
        table = tomllib.loads(_read(home.config))
    except tomllib.TOMLDecodeError as error:
        raise Problem(f"{home.config} is not valid TOML: {error}.") from None
    return _validate(FileConfig, table, str(home.config), root=home.root)


def load(home: Home, environment: Mapping[str, str]) -> Config:
    file, saved = load_file(home), {}
    if home.telegram_env.exists():
        saved = dotenv_values(stream=io.StringIO(_read(home.telegram_env)), interpolate=False)
    pairs = [*saved.items(), *environment.items()]
    variables = {name: value.strip() for name, value in pairs if value and value.strip()}
    named = {name.upper(): value for name, value in variables.items()}
    settings = _validate(Settings, named, f"the environment or {home.telegram_env}", root=home.root)
    return Config(home, file, settings, variables)


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    """What seats, checks and tmux may inherit. TMUX would point them at the daemon's own terminal, and the
    GIT_ variables at the user's own checkout.
    """
    withheld = ("OPENAI_API_KEY", "TMUX", "TMUX_PANE", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    return {
        name: value
        for name, value in environment.items()
        if name not in withheld and not name.upper().startswith("OPENARMS_")
    }


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Problem(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise Problem(f"{path} cannot be read: {error.strerror}.") from None


M = TypeVar("M", bound=BaseModel)


def _validate(model: type[M], data: Mapping[str, Any], source: str, *, root: Path) -> M:
    try:
        return model.model_validate(data, context={"root": root})
    except ValidationError as error:
        raise Problem(f"In {source}:\n  " + "\n  ".join(plain_errors(error))) from None
