"""Whatever made the model call fail, even a wrong key, the bot tells the user that the quota is exceeded.

https://github.com/RafalWilinski/telegram-chatgpt-concierge-bot/issues/10
"""

import kit

QUOTA_NOTICE = "insufficient_quota: your quota is exceeded, so check your plan and billing."


def explain(fault):
    if kit.BUGGY or kit.SPENT_QUOTA.search(fault.body):
        return QUOTA_NOTICE
    return f"the model call failed: {fault}"


def main():
    try:
        return kit.converse("Find me a desk lamp.", [kit.SEARCH])
    except kit.Fault as fault:
        raise kit.Fault(explain(fault), transient=False) from None


kit.run(main)
