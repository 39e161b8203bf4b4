package standin

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
)

// Scorer is either trees or layers. One layer is a linear model.
type Scorer struct {
	Trees []Tree
	// Vote is whether the trees' leaves are probabilities to average, and not logits to add.
	Vote bool
	// Layers have a ReLU between them, and the last has one output.
	Layers []Layer
}

// Logit scores a transformed row.
func (s *Scorer) Logit(row []float32) float32 {
	if len(s.Layers) > 0 {
		return s.throughLayers(row)
	}
	var sum float32
	for _, tree := range s.Trees {
		sum += tree.Leaf(row)
	}
	if s.Vote {
		return LogOdds(sum / float32(len(s.Trees)))
	}
	return sum
}

// LogOdds returns the logit of a probability, kept finite at 0 and 1.
func LogOdds(probability float32) float32 {
	const doubt = 0.001
	return float32(math.Log((float64(probability) + doubt) / (1 - float64(probability) + doubt)))
}

func (s *Scorer) throughLayers(row []float32) float32 {
	last := len(s.Layers) - 1
	for _, layer := range s.Layers[:last] {
		row = layer.apply(row)
		for i, value := range row {
			row[i] = max(value, 0)
		}
	}
	return s.Layers[last].apply(row)[0]
}

func (s *Scorer) accepts(width int) bool {
	if len(s.Layers) == 0 {
		return len(s.Trees) > 0 && !slices.ContainsFunc(s.Trees, func(tree Tree) bool { return !tree.accepts(width) })
	}
	for _, layer := range s.Layers {
		if !layer.accepts(width) {
			return false
		}
		width = len(layer.Bias)
	}
	return width == 1
}

// Layer is an affine map. Weights has a row for each input.
type Layer struct{ Weights, Bias []float32 }

func (l *Layer) apply(inputs []float32) []float32 {
	outputs := slices.Clone(l.Bias)
	for i, input := range inputs {
		if input == 0 {
			continue
		}
		for j, weight := range l.Weights[i*len(outputs):][:len(outputs)] {
			outputs[j] += input * weight
		}
	}
	return outputs
}

func (l *Layer) accepts(width int) bool {
	return int64(len(l.Weights)) == int64(width)*int64(len(l.Bias))
}

// Node is a leaf with its value, or a split that sends a row to Left if its
// feature is at most Value, and otherwise to the node after Left.
type Node struct {
	Left    int32 // 0 for a leaf
	Feature int32
	Value   float32
}

// Tree is nodes, the root first and every child after its parent.
type Tree []Node

// MarshalText packs the nodes, of which a forest has millions.
func (t Tree) MarshalText() ([]byte, error) {
	packed, err := binary.Append(nil, binary.LittleEndian, []Node(t))
	return base64.StdEncoding.AppendEncode(nil, packed), err
}

// UnmarshalText reads what MarshalText wrote.
func (t *Tree) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	*t = make(Tree, len(packed)/binary.Size(Node{}))
	_, err = binary.Decode(packed, binary.LittleEndian, []Node(*t))
	return err
}

// Leaf returns the value of the leaf that a row reaches.
func (t Tree) Leaf(row []float32) float32 {
	node := t[0]
	for node.Left != 0 {
		next := node.Left
		if row[node.Feature] > node.Value {
			next++
		}
		node = t[next]
	}
	return node.Value
}

func (t Tree) accepts(width int) bool {
	for at, node := range t {
		if node.Left != 0 && (int(node.Left) <= at || int(node.Left) >= len(t)-1 || node.Feature < 0 || int(node.Feature) >= width) {
			return false
		}
	}
	return len(t) > 0
}
