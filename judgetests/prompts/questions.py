"""Turns an item under a perturbation into the requests whose verdicts make one reading."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import Any

from judgetests.base.errors import DataError, JudgetestsError, SuiteError, unexpected
from judgetests.base.hashing import stable_seed
from judgetests.base.wording import count, short_path
from judgetests.data.cells import column_key, is_blank
from judgetests.data.datasets import load_dataset
from judgetests.data.images import Image
from judgetests.data.items import Item
from judgetests.data.lists import as_list
from judgetests.data.pictures import images_in, pictures_in
from judgetests.prompts.aliases import AliasedFields, aliases_of, under_aliases
from judgetests.prompts.background import background_columns, background_variables, default_prompt_of, has_background
from judgetests.prompts.blank_columns import is_always_blank, shown_without_a_test
from judgetests.prompts.frame_choice import as_seen_by
from judgetests.prompts.labelled_images import LabelledImages
from judgetests.prompts.perturbations import Perturbation
from judgetests.prompts.placeholders import refuse_placeholders
from judgetests.prompts.requests import Request, TurnStart
from judgetests.prompts.shared_starts import STAND_IN, shared_start
from judgetests.prompts.sides import Sides
from judgetests.prompts.templates import Parts, render, render_until_an_error
from judgetests.prompts.variables import other_than, template_variables, verdict_field
from judgetests.prompts.view import View
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.suite.evaluation import Evaluation
from judgetests.suite.prompt_parts import Exemplars, Rubric
from judgetests.tasks.reading_names import ANCHOR, FLIP

_NO_IMAGES = LabelledImages.from_columns({})


@dataclass(frozen=True, slots=True)
class Question:
    sides: tuple[tuple[Request, ...], ...]
    """One group, or two where each candidate is scored alone. A group has a request for each reference."""
    flipped: bool

    @property
    def requests(self) -> list[Request]:
        return [request for side in self.sides for request in side]

    def repeated(self, number: int) -> "Question":
        sides = tuple(tuple(replace(request, repeat=number) for request in side) for side in self.sides)
        return Question(sides, self.flipped)


@dataclass(frozen=True)
class QuestionWriter:
    evaluation: Evaluation
    shows_images: bool
    """Whether an item's images go before a prompt that does not place them."""
    shows_items: bool = True
    """False for recorded verdicts, which need neither a prompt nor the candidates' text."""
    sealed_items: Callable[[], Sequence[Item]] = tuple
    """Gives the dataset's sealed items, which are never shown as exemplars."""
    _checked: set[tuple[str, ...]] = field(default_factory=set, init=False, compare=False)
    """The sets of columns that the templates have been checked against."""

    def write(
        self, item: Item, perturbation: Perturbation | None = None, sample: int = 0, lender: Item | None = None
    ) -> Question:
        """`lender` is the item whose pictures `other_images` shows."""
        evaluation, name = self.evaluation, perturbation.name if perturbation else ANCHOR
        view = self._judges_view(item, sample)
        if lender:
            view = replace(view, lender_fields=self._judges_view(lender, sample).fields)
        try:
            if evaluation.task.candidates and self.shows_items and not view.has_pair:
                raise DataError("a pairwise item needs the columns 'a' and 'b'. Map them under 'columns'.")
            unperturbed = view
            if perturbation and (self.shows_items or name == FLIP):
                view = self._perturbed(view, item, perturbation, sample)
            sides = {side: view.candidate(side) for side in "ab"} if evaluation.scores_candidates else {None: view}
            for_another_item = view
            if evaluation.judge.needs_shared_start and perturbation and perturbation.per_item:
                for_another_item = self._perturbed(unperturbed, replace(item, id=STAND_IN), perturbation, sample)
            groups = tuple(
                tuple(
                    self._with_shared_start(self._request(item, single, name, sample, side), item, for_another_item)
                    for single in self._per_reference(shown)
                )
                for side, shown in sides.items()
            )
        except JudgetestsError as error:
            raise self._naming(item, error) from None
        return Question(groups, view.flipped)

    def _naming(self, item: Item, error: JudgetestsError) -> JudgetestsError:
        evaluation = self.evaluation
        where = f"{short_path(evaluation.suite_path)}: judge '{evaluation.judge_name}' on item '{item.id}'"
        row = f", {item.place.unit} {item.place.number}" if item.place else ""
        return type(error)(f"{where} of {short_path(evaluation.dataset.path)}{row}: {error}")

    def refuse_blank_columns(self, items: Sequence[Item]) -> None:
        judge = self.evaluation.judge
        given_by_the_judge = ("rubric", "criteria", "levels") if judge.rubric else ()
        for key, source in self._templates.items():
            shown = [path for path in shown_without_a_test(source) if path[0] not in given_by_the_judge]
            # A test for a pair's candidate only asks whether the item is a pair.
            for path in [*shown, *((candidate,) for candidate in self.evaluation.task.candidates)]:
                name = ".".join(map(str, path))
                if is_always_blank(path, self._rows(items)) and self._is_ever_read(source, str(path[0]), items):
                    advice = f"If it may be blank, test for it: {{% if {path[0]} %}} ... {{% endif %}}"
                    raise self._blank(f"its {key} shows", name, advice if len(path) == 1 else "Or test for it.")
        for column in judge.columns_given():
            if is_always_blank(tuple(column_key(column).split(".")), self._rows(items)):
                raise self._blank("its 'args' give it", column_key(column), "Or take it out of 'args'.")

    def remarks_on_missing_background(self, items: Sequence[Item]) -> Iterator[str]:
        """Counts the items that lack a context or trace which the suite maps. It is an error if all do."""
        mapped = background_columns(dict.fromkeys(items[0].columns)).keys() & self._sources.keys()
        for name in sorted(mapped) if self._default_prompt and self.shows_items else ():
            lacking = [item for item in items if not has_background(item.fields.get(name))]
            if len(lacking) == len(items):
                raise self._blank("its prompt shows", name, "Or take it out of 'columns'.")
            if lacking:
                yield f"The judge is shown no '{self._sources[name]}' for {count(len(lacking), 'item')}: it is blank."

    def _rows(self, items: Sequence[Item]) -> Iterator[dict[str, Any]]:
        return ({**under_aliases(view.fields, view.aliases), **view.fields} for _, view in self._views(items))

    def _views(self, items: Sequence[Item]) -> Iterator[tuple[Item, View]]:
        for item in items:
            view = self._view(item, 0)
            is_split = self.evaluation.scores_candidates and view.has_pair
            yield from ((item, shown) for shown in (map(view.candidate, "ab") if is_split else [view]))

    def _is_ever_read(self, source: str, column: str, items: Sequence[Item]) -> bool:
        """False if the template names the column only in a branch that no item takes."""
        try:
            for item, view in self._views(items):
                variables = self._variables(item, view, ())
                render(source, {name: value for name, value in variables.items() if name != column})
        except SuiteError:
            return True
        return False

    def _blank(self, use: str, column: str, advice: str) -> DataError:
        problem = f"{use} the column '{self._sources.get(column, column)}', which is blank on every row"
        return DataError(f"{problem}. Fill it, or map the right one under 'columns'. {advice}")

    def touches(self, item: Item, perturbation: Perturbation, sample: int) -> bool:
        """Whether a perturbation changes the view at all. If not, there is no need to render it to find out."""
        view = self._judges_view(item, sample)
        return self._perturbed(view, item, perturbation, sample) is not view

    def _judges_view(self, item: Item, sample: int) -> View:
        """The view with only the frames that this judge sees."""
        view = self._view(item, sample)
        try:
            fields = as_seen_by(self.evaluation.judge, view.fields) if self.shows_items else view.fields
        except DataError as error:
            raise self._naming(item, error) from None
        return view if fields is view.fields else replace(view, fields=fields)

    def _view(self, item: Item, sample: int) -> View:
        sides = Sides(item.columns, (self._sources.get("a", "a"), self._sources.get("b", "b")))
        return replace(self._blank_view, fields=item.fields, sample=sample, sides=sides)

    @cached_property
    def _sources(self) -> dict[str, str]:
        return {column_key(name): column_key(source) for name, source in self.evaluation.dataset.renames.items()}

    def _perturbed(self, view: View, item: Item, perturbation: Perturbation, sample: int) -> View:
        seed = stable_seed(
            self.evaluation.suite.seed, perturbation.name, sample, item.id if perturbation.per_item else None
        )
        try:
            changed = perturbation.apply(view, Random(seed))
        except Exception as error:
            raise SuiteError(f"the perturbation {perturbation.name} raised {unexpected(error)}") from None
        if not isinstance(changed, View):
            raise SuiteError(f"the perturbation {perturbation.name} must return a View")
        return changed

    def _per_reference(self, view: View) -> list[View]:
        column = self.evaluation.judge.best_of
        if column is None or not self.shows_items:
            return [view]
        name = view.field_name(column_key(column))
        references = [reference for reference in as_list(view.fields.get(name)) if not is_blank(reference)]
        if not references:
            raise DataError(f"best_of names '{column}', which is missing or blank")
        return [view.with_fields(**{name: reference}) for reference in references]

    @cached_property
    def _templates(self) -> dict[str, str]:
        templates = {
            **self.evaluation.judge.templates(),
            **({"prompt": self._default_prompt} if self._default_prompt else {}),
        }
        return {key: text for key, text in templates.items() if text and self.shows_items}

    @cached_property
    def _blank_view(self) -> View:
        evaluation, judge = self.evaluation, self.evaluation.judge
        pool = self._exemplar_pool(judge.exemplars) if judge.exemplars and self._templates else ()
        rubric = judge.rubric or Rubric()
        asked, fields = (
            evaluation.criterion,
            tuple(verdict_field(criterion) for criterion in evaluation.criteria if criterion.name),
        )
        return View(
            {},
            asked.labels,
            asked.judge_task,
            judge.temperature,
            rubric=rubric,
            exemplar_pool=pool,
            is_pairwise=bool(evaluation.task.candidates),
            verdict_fields=fields,
            aliases=aliases_of(evaluation.dataset),
        )

    def _exemplar_pool(self, exemplars: Exemplars) -> tuple[Item, ...]:
        evaluation = self.evaluation
        # A scoring judge's exemplars are on the judge's scale, and the dataset's labels are choices.
        inherited = {} if evaluation.scores_candidates else evaluation.dataset.gold_values
        spec = DatasetSpec.model_construct(
            path=exemplars.path,
            rows=exemplars.rows,
            where=exemplars.where,
            header=exemplars.header,
            encoding=exemplars.encoding,
            quoting=exemplars.quoting,
            columns=exemplars.columns,
            gold_values=inherited if exemplars.gold_values is None else exemplars.gold_values,
        )
        if evaluation.scores_candidates:
            pool = list(load_dataset(spec, evaluation.criterion.judge_task))
        else:
            pool = [
                replace(exemplar, gold=evaluation.criterion.to_judge_range(exemplar.gold))
                for exemplar in load_dataset(spec, evaluation.task)
            ]
        pool = other_than(self.sealed_items(), pool)
        if len(pool) < exemplars.count:
            raise DataError(f"{short_path(exemplars.path)}: fewer than the {exemplars.count} exemplars to show")
        Random(evaluation.suite.seed).shuffle(pool)
        return tuple(pool)

    def _images(self, view: View) -> LabelledImages:
        """The view's images. Those of the dataset's `images` come in the order in which the suite lists them."""
        if not (self.shows_images and self.shows_items and any(images_in(dict(view.fields)))):
            return _NO_IMAGES
        declared = self.evaluation.dataset.images
        names = [*(column_key(column.partition(".")[0]) for column in declared), *sorted(view.fields)]
        pictures = pictures_in({name: view.fields.get(name) for name in names})
        as_written = {column_key(column): column for column in declared}
        named = {as_written.get(column_key(column), column): held for column, held in pictures.items()}
        return LabelledImages.from_columns(named, with_times=bool(self._default_prompt))

    @cached_property
    def _default_prompt(self) -> str | None:
        return default_prompt_of(self.evaluation)

    def _refuse_placeholders(self, item: Item, view: View) -> None:
        names = (*item.fields, *view.fields) if self._templates else ()
        if not names or names in self._checked:
            return
        columns = {source: name for name, source in self._sources.items() if name in names}
        columns |= {name: name for name in names}
        rubric = view.rubric
        for text in (rubric.text, *rubric.paraphrases, *rubric.criteria, *rubric.levels.values()):
            refuse_placeholders("rubric", text, columns)
        for key, text in self._templates.items():
            refuse_placeholders(key, text, columns | ({"rubric": "rubric"} if self.evaluation.judge.rubric else {}))
        self._checked.add(names)

    def _variables(self, item: Item, view: View, images: tuple[Image, ...]) -> dict[str, Any]:
        variables = template_variables(self.evaluation.judge, item, view, images)
        if self._default_prompt:
            for exemplar in variables["exemplars"]:
                exemplar.update(background_variables(exemplar))
            variables |= background_variables(view.fields)
            traces = [name for name in ("trace", "messages") if name in item.columns]
            if traces and not variables.keys() & {"candidate", "a"}:
                source = self._sources.get(traces[0], traces[0])
                raise DataError(f"it has no candidate, and no trace in '{source}'. Leave it out, as with 'where'.")
        return variables

    def _render(self, key: str, variables: dict[str, Any]) -> Parts:
        try:
            parts = render(self._templates[key], variables)
        except SuiteError as error:
            raise SuiteError(f"{key}: {error}") from None
        if key != "prompt" and self._roles.get(key) != "user" and any(isinstance(part, Image) for part in parts):
            raise SuiteError(f"{key}: only the prompt, or a user's turn, can show images")
        return parts

    @cached_property
    def _roles(self) -> dict[str, str]:
        """The role of each template that is a turn of a chat."""
        messages = self.evaluation.judge.messages if self.shows_items else None
        return {f"messages.{number}": message.role for number, message in enumerate(messages or ())}

    def _join_turns(self, rendered: dict[str, Parts]) -> Parts:
        """Moves a chat's turns out of `rendered` into one prompt. An opening system message stays, as `system`."""
        turns = [(role, rendered.pop(key)) for key, role in self._roles.items()]
        if turns[0][0] == "system":
            rendered["system"] = turns.pop(0)[1]
        if len(turns) == 1:
            return turns[0][1]
        return tuple(part for role, parts in turns for part in (TurnStart.for_role(role), *parts))

    def _with_shared_start(self, request: Request, item: Item, view: View) -> Request:
        """It comes from the templates alone, so it is the same whichever other requests are made."""
        if not (self.evaluation.judge.needs_shared_start and self._templates):
            return request
        stand_ins = {name: STAND_IN if cell and not is_blank(cell) else cell for name, cell in request.fields.items()}
        variables = self._variables(item, replace(view, fields=stand_ins), ())
        variables["all_images"] = STAND_IN if request.images else ()
        keys = self._roles or (["system", "prompt"] if "system" in request.texts else ["prompt"])
        texts = [render_until_an_error(self._templates.get(key, ""), variables) for key in keys]
        return replace(request, shared_start=shared_start(request.turns, texts))

    def _request(self, item: Item, view: View, perturbation: str, sample: int, side: str | None) -> Request:
        self._refuse_placeholders(item, view)
        images = self._images(view)
        variables = self._variables(item, view, images) if self._templates else {}
        rendered = {key: self._render(key, variables) for key in self._templates}
        if images and not any(isinstance(part, Image) for parts in rendered.values() for part in parts):
            last = ["prompt", *(key for key, role in self._roles.items() if role == "user")][-1]
            rendered[last] = (*(images.parts if self._templates else images), *rendered.get(last, ()))
        parts = self._join_turns(rendered) if self._roles else rendered.pop("prompt", ())
        return Request(
            item_id=item.id,
            perturbation=perturbation,
            sample=sample,
            side=side,
            fields=AliasedFields(view.fields, view.aliases),
            parts=parts,
            texts={key: "".join(map(str, text)) for key, text in rendered.items()},
            labels=view.labels,
            task=view.task,
            temperature=view.temperature,
            suite_seed=self.evaluation.suite.seed,
            aliases=view.aliases,
        )
