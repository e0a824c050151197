"""Nothing catches the provider's errors, so a refused key, a policy refusal or a foreign reply ends in a traceback."""

from kit import BUGGY, GET_ORDER, SEARCH, Fault, chat, converse, run


class ProviderError(Exception):
    """What the client library raises once it has given up on a request."""

    def __init__(self, fault):
        super().__init__(str(fault))
        self.status = fault.status


def completion(messages, **options):
    try:
        return chat(messages, **options)
    except Fault as fault:
        raise ProviderError(fault) from fault


def explain(error):
    text = str(error)
    if error.status in (401, 403):
        return f"authentication failed, so check the API key: {text}"
    if any(sign in text for sign in ("content_filter", "content_policy", "the model refused")):
        return f"the provider's content policy blocked the task: {text}"
    if "the reply is malformed" in text:
        return f"the provider may not speak this API: {text}"
    return f"the provider failed: {text}"


def work():
    return converse("Look up order 7 and find a matching kettle.", [GET_ORDER, SEARCH], chat=completion)


def main():
    if BUGGY:
        return work()
    try:
        return work()
    except ProviderError as error:
        raise Fault(explain(error), transient=False) from error


run(main)
