"""An endpoint's key, headers and query, with their secrets taken from the environment."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from judgetests.base.errors import JudgeError
from judgetests.base.setting_secrets import NAME_OF_A_SECRET_HEADER
from judgetests.judges.endpoint.apis.api import Api
from judgetests.judges.endpoint.options import EndpointOptions
from judgetests.suite.fields import VARIABLE, expand_variables

_NAME_OF_A_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.A)


def require_no_written_secret(parameters: Mapping[str, str], *, are_headers: bool) -> None:
    """Refuses a secret in a suite, whose settings go into baselines and reports. No message quotes a value."""
    for name, value in parameters.items():
        if are_headers and not _NAME_OF_A_HEADER.fullmatch(name):
            raise ValueError("a header's name is letters, digits and dashes, such as api-key")
        if NAME_OF_A_SECRET_HEADER.search(name) and not needed_variables({name: value}):
            raise ValueError(f"'{name}' holds a secret, so take it from a variable, as in {name}: ${{JUDGE_API_KEY}}")


def needed_variables(*parameters: Mapping[str, str] | None) -> list[str]:
    """The environment variables that these parameters use without a default."""
    values = (value for mapping in parameters for value in (mapping or {}).values())
    return [match[1] for value in values for match in VARIABLE.finditer(value) if not match[2]]


def routing_values(*parameters: Mapping[str, str] | None) -> list[str]:
    """What the variables hold today, in the parameters that are not named as secrets."""
    named = (entry for mapping in parameters for entry in (mapping or {}).items())
    values = (value for name, value in named if not NAME_OF_A_SECRET_HEADER.search(name))
    return [os.environ.get(match[1], "") for value in values for match in VARIABLE.finditer(value)]


@dataclass(frozen=True, repr=False)
class Credentials:
    key: str
    headers: Mapping[str, str]
    query: Mapping[str, str]
    secrets: tuple[str, ...]

    @classmethod
    def from_options(cls, judge: EndpointOptions, key_variable: str | None) -> "Credentials":
        for name in filter(None, [key_variable, *needed_variables(judge.headers, judge.query)]):
            if not os.environ.get(name, "").strip():
                raise JudgeError(
                    f"the environment variable {name} is not set. "
                    'Where there is no key, as in a fork, deselect these tests: -m "not judge_needs_key"'
                )
        if key_variable and not re.fullmatch(r"[!-~]+", os.environ[key_variable].strip()):
            raise JudgeError(f"the key in {key_variable} has a space, a line break or a character that is not ASCII")
        for name, value in (judge.headers or {}).items():
            if not re.fullmatch(r"[ -~]*", expand_variables(value).strip()):
                raise JudgeError(f"the header '{name}' has a line break or a character that is not ASCII")
        written = [*(judge.headers or {}).values(), *(judge.query or {}).values()]
        variables = [key_variable or "", *(match[1] for value in written for match in VARIABLE.finditer(value))]
        return cls(
            os.environ[key_variable].strip() if key_variable else "",
            {name.lower(): expand_variables(value).strip() for name, value in (judge.headers or {}).items()},
            {name: expand_variables(value).strip() for name, value in (judge.query or {}).items()},
            tuple(os.environ.get(name, "").strip() for name in variables),
        )

    def headers_for(self, api: Api, *, is_azure: bool) -> dict[str, str]:
        """Azure's deployments take a key as api-key, and only an Entra token, which is a JWT, as a bearer."""
        as_api_key = is_azure and not self.key.startswith("eyJ")
        names = ("api-key",) if as_api_key else api.key_headers
        signed = {name: f"Bearer {self.key}" if name == "authorization" else self.key for name in names}
        return {
            "user-agent": "judgetests",
            "accept": "application/json",
            **api.headers,
            **(signed if self.key else {}),
            **self.headers,
        }
