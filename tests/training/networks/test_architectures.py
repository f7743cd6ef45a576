from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from training.networks.attention_resnet import vtarnet
from training.networks.dimensions import Shape
from training.networks.loop import outputs_of
from training.networks.nested_unet import AttentionGate, AttentionUnet
from training.networks.planar import Planar
from training.networks.small_cnns import band_cnn, cnnr, multi_kernel_cnn, plain_cnn

UNETS = [
    partial(AttentionUnet, levels=3, nested=nested, attention=attention)
    for nested in (False, True)
    for attention in (False, True)
]


def layers(network, kind):
    return [layer for layer in network.modules() if isinstance(layer, kind)]


def convolutions(network):
    return [(layer.out_channels, *layer.kernel_size) for layer in layers(network, nn.Conv1d)]


@pytest.mark.parametrize(
    "architecture", [cnnr, band_cnn, vtarnet, multi_kernel_cnn, plain_cnn, *UNETS]
)
@settings(max_examples=8)
@given(shape=st.builds(Shape, st.integers(1, 3), st.integers(1, 300), st.integers(1, 4)))
def test_the_served_form_gives_the_networks_answer_for_any_shape(architecture, shape):
    torch.manual_seed(0)
    network, inputs = architecture(shape), torch.randn(5, shape.channels, shape.points)
    # A new network answers a constant, and its batch norms do nothing.
    nn.init.normal_(layers(network, nn.Linear)[-1].weight, std=0.05)
    for norm in layers(network, nn.BatchNorm1d):
        nn.init.normal_(norm.bias, std=0.3)
    network(inputs)

    expected = outputs_of(network, inputs)
    assert expected.shape == (5, shape.outputs)
    np.testing.assert_allclose(outputs_of(Planar(network), inputs), expected, atol=1e-6, rtol=1e-4)


def test_the_layers_are_the_papers():
    shape = Shape(1, 35, 5)

    assert convolutions(cnnr(shape)) == [(20, 10), (40, 6)]
    assert not layers(cnnr(shape), nn.MaxPool1d)
    assert convolutions(band_cnn(shape)) == [(16, 3), (32, 3)]
    assert [layer.out_features for layer in layers(band_cnn(shape), nn.Linear)] == [128, 64, 5]
    assert [width for _, width in convolutions(multi_kernel_cnn(shape))] == [9, 7, 5]
    bottleneck = [(6, 1), (6, 3), (12, 1)]
    assert convolutions(vtarnet(shape, attention=False)) == [(12, 3), *bottleneck * 2]
    unet = AttentionUnet(shape)
    assert convolutions(unet.encoder)[::2] == [(16, 3), (32, 3), (64, 3), (128, 3), (256, 3)]
    assert len(layers(unet, AttentionGate)) == 10
    assert len(layers(AttentionUnet(shape, nested=False), AttentionGate)) == 4
