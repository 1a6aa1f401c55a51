"""Cross-validation of a recipe, its measures and its report."""

from blocktag.evaluation.cross_validation import Evaluation, evaluate
from blocktag.evaluation.summary import summarise

__all__ = ["Evaluation", "evaluate", "summarise"]
