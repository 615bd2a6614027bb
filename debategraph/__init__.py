"""Multi-agent LLM debates as LangGraph state machines."""
