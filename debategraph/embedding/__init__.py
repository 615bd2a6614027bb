"""A debate inside other programs: one call, a subgraph, a chat model, a tool and a server."""
