"""The models that embed text, rerank hits and answer prompts."""
