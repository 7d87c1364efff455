"""The two scorers that need no training, on a model behind an OpenAI-compatible endpoint."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self, cast

from pydantic import GetJsonSchemaHandler, ModelWrapValidatorHandler, ValidationInfo, model_validator

from judgetests import Judge, Reply, Request, Task
from judgetests.driving import plan_requests
from judgetests.driving.recipes import GATE_LABELS, Gate, Naive
from judgetests.toolkit import EndpointJudge, EndpointKeys, Keys, Usage, read_verdict


class ServedNaiveVlm(Naive, EndpointJudge):
    pass


class _GateKeys(EndpointKeys):
    def asked(self, request: Request) -> object:
        # What is stored is a score, so whatever reads the model's answers is part of its key.
        reading = self.judge.pattern, self.judge.field, plan_requests.RECIPES_VERSION
        return super().asked(request), reading

    def shown(self, request: Request) -> object:
        return super().shown(request), plan_requests.rules_input(request)


class ServedGatedRules(Gate, EndpointJudge):
    def check(self, task: Task) -> None:
        self._refuse_unused_keys()
        EndpointJudge.check(self.model_copy(update={"labels": GATE_LABELS}), task)  # Its model never writes a score.

    def key_maker(self) -> Keys[Any]:
        return _GateKeys(self)

    def is_waived(self, question: Request, reply: Reply) -> bool:
        verdict = read_verdict(self, question, reply)
        if verdict.problem:
            raise ValueError(verdict.problem)
        return verdict.value > 0.5

    def expected_usage(self, requests: Sequence[Request]) -> tuple[Usage, Usage]:
        scored = [request for request in requests if not plan_requests.unscored_reply(request)]
        return super().expected_usage([asked for request in scored for asked in self.questions(request).values()])


class MayBeServed(Judge):
    """A local judge that a suite turns into its `served` twin by giving a `base_url`."""

    served: ClassVar[type[Judge] | None] = None

    @model_validator(mode="wrap")
    @classmethod
    def _served_or_local(cls, keys: Any, local: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Self:
        if cls.served and isinstance(keys, dict) and "base_url" in keys:
            return cast(Self, cls.served.model_validate(keys, context=info.context))
        return local(keys)

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        """Editors are offered the keys of both."""
        schema = handler.resolve_ref_schema(handler(core_schema))
        if cls.served:
            served = handler.resolve_ref_schema(handler(cls.served.__pydantic_core_schema__))
            schema["properties"] = served["properties"] | schema["properties"]
        return schema
