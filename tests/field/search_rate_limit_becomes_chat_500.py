"""A search rate limit aborts the chat, and the user sees only a generic 500 while the cause goes to a server log.

https://github.com/aws-samples/bedrock-chat/issues/698
"""

import dataclasses

import kit

SERVER_LOG = []


class SearchThrottled(Exception):
    pass


def search_once(arguments):
    try:
        return kit.shop_once("/search", arguments, expect=("hits",))
    except kit.Fault as fault:
        if kit.BUGGY and fault.status == 429:
            raise SearchThrottled(str(fault)) from fault
        raise


def main():
    tool = dataclasses.replace(kit.SEARCH, action=lambda arguments: kit.retry(lambda: search_once(arguments)))
    try:
        return kit.converse("Search the catalogue for a blue kettle.", [tool])
    except SearchThrottled as error:
        SERVER_LOG.append(repr(error))
        raise kit.Fault("the chat request ended with status 500", transient=False) from None


kit.run(main)
