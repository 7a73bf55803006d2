"""The embedded model as a DSPy language model."""

from importlib.util import find_spec

from hima_dspy.core.errors import ModelError
from hima_dspy.models.embedded.conversing import ChatEngine
from hima_dspy.models.embedded.heap import use_huge_pages, without_garbage_collection
from hima_dspy.models.loaded import LoadedLM
from hima_dspy.models.options import ModelOptions


class EmbeddedLM(LoadedLM):
    """Answers closed questions through `reader`. Called as any other DSPy model, it chats, briefly."""

    @without_garbage_collection()
    def __init__(self, name: str, options: ModelOptions) -> None:
        if not (find_spec("torch") and find_spec("transformers")):
            raise ModelError(
                "Running a model embedded needs PyTorch and transformers. Start with ./run in a clone, "
                'or run there: pip install ".[embedded]"'
            )
        use_huge_pages()
        from safetensors import SafetensorError

        from hima_dspy.models.embedded.checkpoint import checkpoint_hash, find_checkpoint
        from hima_dspy.models.embedded.converted import store_for
        from hima_dspy.models.embedded.engine import Engine
        from hima_dspy.models.embedded.placement import choose_placement

        folder = find_checkpoint(name)
        placement = choose_placement(folder, options.device, options.precision)
        version = checkpoint_hash(folder)
        try:
            self.reader = Engine(folder, placement, store_for(name, version))
        except (OSError, ValueError, SafetensorError) as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"Cannot load {name}: {cause} Delete {folder} and fetch it again.") from None
        super().__init__(name, options, engine=ChatEngine(self.reader))
        self.build, self.signature = placement.build_of(version), self.reader.weights.signature
