"""Adapters: `langchain`, `haystack`, `llama_index` and `pyterrier`. Each needs the extra of its name."""
