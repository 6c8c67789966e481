def train(job):
    return {"score": 10 * job.sample + job.init}
