"""The built-in methods. Each file is one, is named after it, and is imported only when it is asked for.

A module exports `SPEC`, and `FAITHFUL` if `faithful=true` changes any field: keys as on the command line, laid over
`SPEC` and under the user's own. That is all for a method that the compiler can build, such as `llm_debate`.

A method with a flow of its own sets `builder` to its file's name and also exports `FLOW`:

    SPEC = Spec.of(name="duel", builder="duel", description="...", agents=2, rounds=2, topology="bilateral")
    FAITHFUL = {"token_cap": 2048, "resolution": "judge"}
    PROMPTS = {"attack": "{{ question }}\\n\\nA rival wrote:\\n{{ rival }}\\n\\nFind its faults. {{ final }}"}

    class Options(Section):
        exchanges: int = Field(default=1, ge=0, le=10, description="...")

    def duel(spec: Spec, team: Team) -> DebateGraph:
        cast, options = Cast(spec, team), Options(**spec.options)
        agents = cast.debaters(["left", "right"])    # agent_1.. without names; cast.role("judge") for any other role
        graph = new_debate()
        ...                                          # cast.prompts.render("attack", state, rival=turn["text"])
        ending = add_ending(graph, cast)             # the nodes of spec.resolution, joined to END
        graph.add_conditional_edges("close_round", Rule(next_step), [*names, *ending.nodes])  # or ending.route(state)
        return graph

    def calls(spec: Spec, question: Question) -> tuple[int, int]:
        fewest, most = ending_calls(spec, question)
        return 2 * spec.rounds + fewest, 2 * spec.rounds + most

    FLOW = Flow(SPEC, duel, calls, prompts=PROMPTS, options=Options, roles=("referee",),
                honours={"rounds": ANY, "resolution": ("vote", "judge")})

- `SPEC` describes the method in the survey's terms, even where the builder does not read a field.
- `honours` names the fields that the builder reads, by their keys in `spec.KEYS`, with the values that it takes. Any
  other field that differs from `SPEC` is refused. Seats, roles, the gate, `faithful` and `token_cap` always apply,
  and `Cast` sees to them. `check` refuses whatever else cannot work, by raising `TopologyError`.
- Each option is also a key, as in `duel:exchanges=2`. List in `unsafe` those that run code or read files.
- Every prompt has `question`, `final` (the request for a `Final:` line that fits the kind of answer), `kind` and
  `round`. A user's replacement may use these and whatever the default uses. Pass turns as `shown(turns)`. The prompts
  in `wording.py` can be rendered too: `cast.opening(state, seat)` is the one that shares its call with `cot`.
- `calls` gives the fewest and most calls without the gate, JSON re-asks or tool rounds.
- The gate needs nothing of the builder. What leaves `open` is moved behind it, so start from `new_debate()` and name no
  node `gatekeeper`, `gate`, `skip` or `debate`. Its turns have the role `gatekeeper`, which `said(state)` leaves out.
"""
