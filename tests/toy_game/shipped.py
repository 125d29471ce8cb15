from pilegym.agents import Agent

AGENTS = {"random": "pilegym.agents.uniform:RandomAgent", "highest": ".shipped:HighestAgent"}


class HighestAgent(Agent):
    def choose(self, observations, masks, keys):
        return observations.argmax(1)
