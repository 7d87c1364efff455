"""Which of an item's columns a judge is sent."""

from judgetests.data.cells import column_key
from judgetests.data.items import Item
from judgetests.data.layout import ROLES
from judgetests.data.pictures import images_in
from judgetests.prompts.aliases import aliases_of
from judgetests.prompts.background import background_columns, default_prompt_of
from judgetests.prompts.templates import names_in_template
from judgetests.suite.evaluation import Evaluation


def sent_columns(evaluation: Evaluation, item: Item) -> list[str]:
    """A replay is sent nothing, but its verdicts are about an item's usual columns and its images.

    Where an item has neither those nor an id, all of its columns say which item it is.
    """
    names = {name for name, cell in item.fields.items() if any(images_in(cell))}
    for part in evaluation.parts:
        judge = part.judge
        if judge.is_replay:
            names.update(item.columns if item.place and not set(ROLES) & set(item.columns) else ROLES)
        elif judge.gets_every_column or part.scores_candidates:  # A candidate's columns go by other names there.
            names.update(item.columns)
    names.update(named_columns(evaluation, item))
    return [name for name in item.columns if name in names and name != "id" and name not in item.incidental]


def named_columns(evaluation: Evaluation, item: Item) -> set[str]:
    """The names that the judge's templates and settings ask for."""
    names = set[str]()
    for part in evaluation.parts:
        judge = part.judge
        for source in filter(None, judge.templates().values()):
            names.update(names_in_template(source))
        if default_prompt_of(part):
            names.update(background_columns(item.fields))
        for path in map(column_key, filter(None, [*judge.columns_given(), judge.best_of])):
            names.update([path, path.partition(".")[0]])
    return names | {name for alias, name in aliases_of(evaluation.dataset).items() if alias in names}
