"""Every failure to get a reply, even a rate limit, is shown as advice to check the payment card on the account.

https://github.com/OpenAssistantGPT/OpenAssistantGPT/issues/183
"""

import kit


def main():
    try:
        return kit.ask("When is the shop open?")
    except kit.Fault as fault:
        if kit.BUGGY:
            raise kit.Fault("something broke; check that your OpenAI account has a working credit card") from fault
        raise


kit.run(main)
