from tests.project import ITEMS

JUDGE_WITH_A_LOG = """
class Judge:
    def __init__(self):
        self.log = open("calls.log", "w")
        self.callback = self.answer  # A reference cycle, which only the garbage collector frees.

    def answer(self, request):
        self.log.write("x")
        return request["guess"]

instance = Judge()

def judge(request):
    return instance.answer(request)
"""


def test_a_file_that_a_judge_left_open_is_flushed_at_exit(project):
    project.suite()
    project.write("judge.py", JUDGE_WITH_A_LOG)
    assert project.run_apart().ret == 0
    assert (project.path / "calls.log").read_text() == "x" * len(ITEMS)
