"""Models behind a server: vLLM, llama.cpp, Ollama or a hosted provider."""
