"""Label smoothing: the shares of the votes, mixed with the uniform distribution."""

from harness import Classifier, Lab, NeuralSystem, TrainingData, param


class LabelSmoothing(NeuralSystem):
    name = "label-smoothing"
    bibtex = """@inproceedings{szegedy2016rethinking,
  title = {Rethinking the {Inception} Architecture for Computer Vision},
  author = {Szegedy, Christian and Vanhoucke, Vincent and Ioffe, Sergey and Shlens, Jon and Wojna, Zbigniew},
  booktitle = {Proceedings of the IEEE Conference on Computer Vision and Pattern Recognition},
  pages = {2818--2826},
  year = {2016},
}"""

    epsilon = param(0.1, 0.0, 0.6, least=0, most=1, help="The share of each target that is spread evenly.")

    def train(self, data: TrainingData, lab: Lab) -> Classifier:
        targets = (1 - self.epsilon) * data.train.soft + self.epsilon / data.schema.shape[1]
        return lab.fit(lab.encoders[0], data.train.items, targets, self.recipe)
