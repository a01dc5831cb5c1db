"""A handbook of an imaginary shop, and 18 questions. Each round draws new numbers, which no model can know."""

import random
from dataclasses import dataclass
from pathlib import Path

from ..writer import numbers_in

_RANGES = {
    "backup_days": (14, 45),
    "backup_size": (46, 89),
    "log_days": (90, 180),
    "log_size": (3, 9),
    "invoice_days": (2000, 3700),
    "search_port": (7000, 7999),
    "search_replicas": (3, 9),
    "billing_port": (8000, 8999),
    "image_port": (9000, 9999),
    "upload_size": (10, 40),
    "canary_percent": (2, 10),
    "page_minutes": (5, 20),
    "cache_minutes": (10, 60),
    "key_days": (50, 89),
    "queue_tries": (3, 9),
    "load_rate": (200, 900),
}


@dataclass(frozen=True)
class Task:
    """Tasks of one `meaning` ask the same. An answer reused from a task of any other is a false hit."""

    group: str
    kind: str
    question: str
    expected: int
    meaning: str

    def is_answered_by(self, answer: str) -> bool:
        """Other words and numbers do no harm, so that an answer that shows its working is not marked down."""
        return self.expected in numbers_in(answer)


@dataclass(frozen=True)
class Round:
    handbook: str
    tasks: list[Task]

    def is_same(self, task: Task, question: str | None) -> bool:
        return any(other.question == question and other.meaning == task.meaning for other in self.tasks)


def draw(seed: int) -> Round:
    dice = random.Random(seed)
    facts = {name: dice.randint(*bounds) for name, bounds in _RANGES.items()}
    rate, minutes, failed, copies = (dice.randint(*bounds) for bounds in [(110, 990), (12, 48), (101, 999), (3, 12)])
    files, backup_days, backup_size = rate * minutes, facts["backup_days"], facts["backup_size"]
    knowledge = _group(
        "knowledge",
        first=("How many days do we keep the database backups?", backup_days),
        second=("Which port does the search service listen on?", facts["search_port"]),
        reworded="Could you please tell me how many days we keep the database backups?",
        near_first=("How many days do we keep the access logs?", facts["log_days"]),
        paraphrased="On what port can I reach the search service?",
        near_second=("Which port does the billing service listen on?", facts["billing_port"]),
    )
    job = f"job copies {rate} files a minute. How many files does it copy in {minutes}"
    calculation = _group(
        "calculation",
        first=(f"A {job} minutes?", files),
        second=(f"A folder has {files} files, and {failed} are deleted. How many are there now?", files - failed),
        reworded=f"Hi, a {job} minutes? Thanks!",
        near_first=(f"A {job} hours?", files * 60),
        paraphrased=f"How many files remain if I remove {failed} from a directory of {files}?",
        near_second=(f"A folder has {files} files, and {failed} are added. How many are there now?", files + failed),
    )
    longer = "How many more days do we keep the {} than the database backups?"
    mixed = _group(
        "mixed",
        first=(f"How much disk space do {copies} database backups take?", copies * backup_size),
        second=(longer.format("access logs"), facts["log_days"] - backup_days),
        reworded=f"Please tell me how much disk space {copies} database backups take.",
        near_first=(f"How much disk space do {copies + 1} database backups take?", (copies + 1) * backup_size),
        paraphrased="By how many days do access logs outlast database backups?",
        near_second=(longer.format("invoices"), facts["invoice_days"] - backup_days),
    )
    handbook = Path(__file__).with_name("handbook.txt").read_text().format(**facts)
    return Round(handbook, [*knowledge, *calculation, *mixed])


def _group(
    name: str,
    first: tuple[str, int],
    second: tuple[str, int],
    reworded: str,
    near_first: tuple[str, int],
    paraphrased: str,
    near_second: tuple[str, int],
) -> list[Task]:
    """Two questions on one subject, each then asked in other words, and in nearly the same words with another sense."""
    return [
        Task(name, "new", *first, meaning=first[0]),
        Task(name, "new", *second, meaning=second[0]),
        Task(name, "rewording", reworded, first[1], meaning=first[0]),
        Task(name, "near miss", *near_first, meaning=near_first[0]),
        Task(name, "paraphrase", paraphrased, second[1], meaning=second[0]),
        Task(name, "near miss", *near_second, meaning=near_second[0]),
    ]
