"""The local engine, for a plugin that runs a model in its own way. Importing this imports torch."""

from judgetests.judges.local.engine import Model
from judgetests.judges.local.engine.embed import embed
from judgetests.judges.local.engine.encode import Encoder
from judgetests.judges.local.engine.labels import spellings_for
