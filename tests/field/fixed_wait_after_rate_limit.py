"""After a 429 the client always waits two seconds, whatever Retry-After says.

https://github.com/hebermj/amparo-social/issues/15
"""

import time

import kit


def pause(fault, attempt):
    if kit.BUGGY and fault.status == 429:
        time.sleep(2)
    else:
        kit.pause(fault, attempt)


def attempt():
    return kit.text_of(kit.chat_once([kit.user("Suggest something to do this weekend.")]))


def main():
    return kit.retry(attempt, pause=pause)


kit.run(main)
