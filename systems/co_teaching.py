"""Co-teaching: in each batch, each of two networks passes its smallest losses to the other."""

from torch import Tensor

from harness import Batch, Committee, Findings, Lab, NeuralSystem, TrainingData, cross_entropy, mean_where, param


class CoTeaching(NeuralSystem):
    name = "co-teaching"
    control = "hard-labels"
    bibtex = """@inproceedings{han2018coteaching,
  title = {Co-teaching: Robust Training of Deep Neural Networks with Extremely Noisy Labels},
  author = {Han, Bo and Yao, Quanming and Yu, Xingrui and Niu, Gang and Xu, Miao and Hu, Weihua and Tsang, Ivor W. and
    Sugiyama, Masashi},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2018},
}"""

    forget_rate = param(
        0.2, 0.0, 0.6, least=0, most=0.99, help="Tau: the share of a batch that is left out in the end."
    )
    by_class = param(False, choices=(False, True), help="Leave out that share of each class, for skewed data.")
    ramp = param(0.3, least=1e-6, most=1, help="The share of the training over which the forgetting rises from 0.")

    def train(self, data: TrainingData, lab: Lab) -> Committee:
        train, by_class = data.train, self.by_class or data.schema.kind == "multi"
        pair = Committee([lab.classifier(lab.encoders[0], self.recipe) for _ in range(2)])

        def select(batch: Batch, forgotten: float) -> tuple[list[Tensor], list[Tensor]]:
            losses = [cross_entropy(network(batch), batch.take(train.hard)) for network in pair.members]
            groups = batch.take(train.labels) * by_class
            return losses, [smallest(own.detach(), groups, 1 - forgotten) for own in losses]

        def loss(batch: Batch) -> Tensor:
            losses, kept = select(batch, self.forget_rate * min(batch.progress / self.ramp, 1))
            return mean_where(losses[0], kept[1]) + mean_where(losses[1], kept[0])

        def left_out_by_both(batch: Batch) -> Tensor:
            _, kept = select(batch, self.forget_rate)
            return ~(kept[0] | kept[1])

        lab.train(pair, train.items, loss, self.recipe)
        self.findings = Findings(flagged=pair.apply_to(train.items, left_out_by_both))
        return pair


def smallest(losses: Tensor, groups: Tensor, share: float) -> Tensor:
    """Items x heads: whether a loss is within the smallest `share` of its head and group, rounded up."""
    peers = groups[:, None] == groups
    return (peers & (losses < losses[:, None])).sum(1) < share * peers.sum(1)
