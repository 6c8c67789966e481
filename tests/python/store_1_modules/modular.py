from offset import OFFSET
from varsplit.experiment import Outcome


def train(job):
    score = OFFSET + 10 * job.sample + job.init
    return Outcome({"score": score}, {"score.txt": str(score).encode()})
