"""Where responses are kept between requests. It knows them only as bytes.

    base        what a store does, its options, and a conversation as a chain of links
    embedded    SQLite, for the workers of one gateway
    remote      Redis or Valkey, for replicas
    opening     which of the two the options name

Each item of a conversation is a link, whose key is a digest of the item and of all before it. A response points to its
last link. So conversations that begin alike share their links, and a turn adds only its own, whether the client names
the previous response or sends the whole history again. A link goes when no response leads to it.

Each call is atomic, and blocks: make it in a thread. A history comes back whole or not at all.
"""
