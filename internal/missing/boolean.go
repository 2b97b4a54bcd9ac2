package missing

// BooleanSpellings maps each lower-case spelling that a Boolean column accepts, in
// any letter case, to its value.
var BooleanSpellings = map[string]bool{
	"true": true, "yes": true, "on": true, "wahr": true, "vrai": true, "verdadero": true, "1": true, "1.0": true, "t": true, "y": true,
	"false": false, "no": false, "off": false, "falsch": false, "faux": false, "falso": false, "0": false, "0.0": false, "f": false, "n": false,
}
