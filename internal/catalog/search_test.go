package catalog

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLetterByLetterIsTheSameAsTheWholeText(t *testing.T) {
	letters := []rune("aZ 9éÉe\u0301\u0327ßẞİıǅΣςᾳЙё한한が年ﬁÅ😀𐐀𠀀\ufffd")
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := make([]rune, random.IntN(10))
		for i := range text {
			text[i] = letters[random.IntN(len(letters))]
		}
		require.Equal(t, "before "+plainText(string(text))+" ", string(appendPlain([]byte("before "), string(text))), "%q", string(text))
	}
}
