import json
from importlib import import_module
from pathlib import Path

from ..team import MEMBERS
from .member import Member

member = Member(**json.loads(Path("member.json").read_text()))
# Only the one that is needed, so that an agent starts again quickly.
import_module(f".on_{MEMBERS[member.name]}", __package__).run(member)
