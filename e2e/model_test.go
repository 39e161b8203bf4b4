package e2e

import (
	"testing"

	"phishguard/classifier"
	"phishguard/classifier/network"
	"phishguard/internal/testkit"
)

func TestAModelSwapsOnReloadUnlessItIsDamaged(t *testing.T) {
	o := startOffice(t, "")
	laptop := o.device("127.0.0.1")
	laptop.expectAnswers(map[string]string{"shop.example": siteAddress})

	suspicious := *classifier.Embedded().File()
	suspicious.Network.Head.Offset += 100 * network.LogitOne
	encoded := suspicious.Encode()
	o.configure(officeLists + "model: own.model\n")
	testkit.WriteFile(t, o.dir, "own.model", string(encoded[:len(encoded)/2]))
	if o.Reload() {
		t.Fatal("half a model was accepted")
	}
	laptop.expectAnswers(map[string]string{"shop.example": siteAddress})

	testkit.WriteFile(t, o.dir, "own.model", string(encoded))
	if !o.Reload() {
		t.Fatal("a whole model was refused")
	}
	laptop.expectAnswers(map[string]string{"shop.example": "NXDOMAIN"})
}
