"""The APIs that an endpoint may speak. They differ in the shape of a request and of a reply, and in nothing else."""

from judgetests.judges.endpoint.apis.api import Api
from judgetests.judges.endpoint.apis.chat import ChatApi
from judgetests.judges.endpoint.apis.messages import MessagesApi
from judgetests.judges.endpoint.apis.responses import ResponsesApi

APIS: dict[str, Api] = {"chat": ChatApi(), "responses": ResponsesApi(), "messages": MessagesApi()}
