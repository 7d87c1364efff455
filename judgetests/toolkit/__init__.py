"""What a larger plugin or command builds on, beside the names of `judgetests` itself. See docs/extending.md."""

from judgetests.base.errors import DataError, JudgeError, SuiteError, missing_extra
from judgetests.base.hashing import digest, file_digest
from judgetests.base.storing import require_known_format, write_to_cache, write_whole
from judgetests.base.text_files import read_text
from judgetests.base.wording import aligned, count, excerpt, nearest, number, printable, short_path, signed, some
from judgetests.cli.arguments import OpenSuite, add_folder_flags, open_suite, positive
from judgetests.collect.progress import Progress
from judgetests.collect.single_judge import JudgeCollector
from judgetests.data.cells import cell_text, column_key, id_text, is_blank
from judgetests.data.datasets import load_dataset
from judgetests.data.formats import read_table
from judgetests.data.images import Image
from judgetests.data.items import Item
from judgetests.evidence.replies import Usage
from judgetests.judges.endpoint.judge import EndpointJudge, EndpointKeys
from judgetests.judges.keys import Keys
from judgetests.judges.local.judge import LocalKeys, TransformersJudge
from judgetests.judges.local.options import Options
from judgetests.judges.resources import Resources
from judgetests.judges.training_record import TrainingRecord
from judgetests.judges.verdicts import read_verdict
from judgetests.suite.fields import Spec
from judgetests.tasks.reading_names import ANCHOR, FLIP
from judgetests.tasks.scale import UNIT, label_key
