package table_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/molf-nn/molf/table"
	"github.com/molf-nn/molf/table/internal/tabletest"
)

// layoutValues are the rows that fillTemplate inserts.
var layoutValues = [][]any{{0.5, 1.25, -3.5}, {1.5, 2.25, 4.5}, {2.5, 3.25, 5.5}, {3.5, 4.25, 6.5}}

// fillTemplate replaces ROWS in a template with the four rows of layoutValues, or ROWS1
// and ROWS2 with two rows each, formatted by rowFormat.
func fillTemplate(template, rowFormat string) string {
	var lines []string
	for _, row := range layoutValues {
		lines = append(lines, fmt.Sprintf(rowFormat+"\n", row[:min(3, strings.Count(rowFormat, "%"))]...))
	}
	return strings.NewReplacer("ROWS1", lines[0]+lines[1], "ROWS2", lines[2]+lines[3], "ROWS", strings.Join(lines, "")).Replace(template)
}

func TestSolverAndInstrumentLayouts(t *testing.T) {
	const spaces, commas, tabs = "%v %v %v", "%v,%v,%v", "%v\t%v\t%v"
	for _, c := range []struct {
		name, template, rowFormat string
		names                     string // separated by |
		extra                     string // the expected columns after those of layoutValues
	}{
		{"commented CSV header", "% Model,m.mph\n% Version,6.1\n% Date,\"Jan 5 2024, 10:31\"\n% Nodes,4\n% x,y,T (K) @ t=0\nROWS", commas, "x|y|T (K) @ t=0", ""},
		{"two-column metadata", "% Model,m.mph\n% Table,Table 1\n% L (mm),T (K)\nROWS", "%v,%v", "L (mm)|T (K)", ""},
		{"qualified names", "% Model:   m.mph\n% Length unit:   m\n% x     T (K) @ t=0 u (m/s) @ t=0\nROWS", spaces, "x|T (K) @ t=0|u (m/s) @ t=0", ""},
		{"qualified phrases", "% Model: m\n% freq (GHz)   Total force (N) Heat flux, x component (W/m^2)\nROWS", spaces, "freq (GHz)|Total force (N)|Heat flux, x component (W/m^2)", ""},
		{"left-aligned names", "% Flow rate Wall heat Exit speed\nROWS", "%-12v%-10v%v", "Flow rate|Wall heat|Exit speed", ""},
		{"right-aligned names", " Flow rate Wall heat Top speed\nROWS", "%10v%10v%10v", "Flow rate|Wall heat|Top speed", ""},
		{"bracketed units", "# time [s] force [N] gap [mm]\nROWS", spaces, "time [s]|force [N]|gap [mm]", ""},
		{"parenthesized list", "\"cd-rfile\"\n\"Iteration\" \"cd etc..\"\n(\"Time Step\" \"cd\" \"flow-time\")\nROWS", spaces, "Time Step|cd|flow-time", ""},
		{"labels directive", "(title \"Pressure\")\n(labels \"Position\" \"Static Pressure\")\n\n((xy/key/label \"top\")\nROWS1)\n\n((xy/key/label \"low\")\nROWS2)\n", "%v\t%v", "Position|Static Pressure", ""},
		{"zones", "TITLE = \"a b\"\nVARIABLES = \"X\", \"Y\", \"Wall P\"\nZONE I=2, F=POINT\nROWS1ZONE I=2, F=POINT\nROWS2", spaces, "X|Y|Wall P", ""},
		{"unquoted variables", "VARIABLES = X, Y, P\nZONE I=4 J=1\nROWS", spaces, "X|Y|P", ""},
		{"variables above commas", "TITLE=\"t\"\nVARIABLES=\"X\",\"Y\",\"P\"\nZONE I=4, J=1, F=POINT\nROWS", commas, "X|Y|P", ""},
		{"one variable per line", "TITLE     = \"t\"\nVARIABLES = \"X\"\n\"Y\"\n\"P\"\nZONE T=\"z\"\n STRANDID=0, SOLUTIONTIME=0\n I=4, J=1, K=1, ZONETYPE=Ordered\n DATAPACKING=POINT\n DT=(SINGLE SINGLE SINGLE )\nROWS", " " + spaces, "X|Y|P", ""},
		{"zone titles", "VARIABLES = \"X\" \"Y\" \"T\"\nZONE T=\"hub\", I=2\nROWS1ZONE T=\"tip\", I=2\nROWS2", spaces, "X|Y|T", ` section T="hub"|"hub"|"tip"|"tip"`},
		{"stepped parameter", "time\tV(out)\tI(R1)\nStep Information: R=500 C=1n  (Run: 1/2)\nROWS1Step Information: R=2k C=1n  (Run: 2/2)\nROWS2", tabs, "time|V(out)|I(R1)", " R=500|500|2000|2000"},
		{"commented sections", "# T=300\n# x y z\nROWS1\n\n# T=350\n# x y z\nROWS2", spaces, "x|y|z", " T=300|300|350|350"},
		{"commented metadata", "# Force coefficients\n# dragDir : (1 0 0)\n# magUInf : 20\n#\n# Time        \tCd   \tCl\nROWS", tabs, "Time|Cd|Cl", ""},
		{"named components", "# Force\n# CofR : (0 0 0)\n# Time \t(f_x f_y)\nROWS", "%v\t(%v %v)", "Time|f_x|f_y", ""},
		{"named vector", "# Time U\nROWS", "%v (%v %v)", "Time|U_1|U_2", ""},
		{"complex values", "Freq.\tV(out)\nROWS", "%v\t(%vdB,%v°)", "Freq.|V(out)_1|V(out)_2", ""},
		{"attribute list", "% a, b, c\n@relation r\n\n@attribute 'flow rate' numeric\n@attribute b real\n% note\n@attribute c real\n\n@data\nROWS", commas, "flow rate|b|c", ""},
		{"numbered list", "# Column 1: time (s)\n# Column 2: wall force\n# Column 3: gap\nROWS", spaces, "time (s)|wall force|gap", ""},
		{"legend list", "# made by a tool\n@    title \"Energies\"\n@TYPE xy\n@ s0 legend \"Potential\"\n@ s1 legend \"Kinetic En.\"\nROWS", spaces, "1|Potential|Kinetic En.", ""},
		{"page breaks", "  rc circuit\n  Transient Analysis  Thu Jan  4\n-----------\ntime   v(1)   v(2)\n-----------\nROWS1\f\ntime   v(1)   v(2)\n-----------\nROWS2", spaces, "time|v(1)|v(2)", ""},
		{"numbered pages", "Report page 1\nt,a,b\ns,V,V\nROWS1Report page 2\nt,a,b\ns,V,V\nROWS2", commas, "t|a|b", ""},
		{"exclamation comments", "! made by a VNA\n# Hz S RI R 50\n!freq re im\nROWS1! Port 50 0\nROWS2", spaces, "freq|re|im", ""},
		{"semicolon comments", "; a b c\nROWS1; pause\nROWS2", spaces, "a|b|c", ""},
		{"parameters in braces", "#Parameters = {w=1; l=2}\n#\"f / GHz\"\t\"S1,1\"\nROWS1#Parameters = {w=3; l=2}\n#\"f / GHz\"\t\"S1,1\"\nROWS2", "%v\t%v", "f / GHz|S1,1", " w=1|1|3|3"},
		{"slash comments", "// run 7\n// a b c\nROWS1// pause\nROWS2", spaces, "a|b|c", ""},
		{"segments", "Measurement\t\nSeparator\tTab\nDate\t2024/01/05\n***End_of_Header***\t\n\t\nChannels\t2\t\t\nSamples\t2\t2\t\nY_Unit_Label\tVolts\tVolts\t\nX_Dimension\tTime\tTime\t\nDelta_X\t0.5\t0.5\t\n***End_of_Header***\t\t\t\nX_Value\tload\tstrain\tComment\nROWS1\t\nChannels\t2\t\t\nSamples\t3\t3\t\nDelta_X\t0.25\t0.25\t\n***End_of_Header***\t\t\t\nX_Value\tload\tstrain\tComment\nROWS2", tabs, "X_Value|load|strain", ""},
		{"trailing names", "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-1e-03,5e-05\nROWS", commas + ",", "X|CH1|CH2", ""},
		{"numbered channels", "x-axis,1,2\nsecond,Volt,Volt\nROWS", commas, "x-axis|1|2", ""},
		{"key-value preamble", "Model,MSO54\nFirmware,v1.2\n\nWaveform Type,ANALOG\nHorizontal Units,s\nSample Interval,4e-10\nRecord Length,4\nLabel,\nTIME,CH1\nROWS", "%v,%v", "TIME|CH1", ""},
		{"key-value pair above the header", "Operator,Ann\nload,strain\nROWS", "%v,%v", "load|strain", ""},
		{"per-channel preamble", "Model,DPO\nProbe,10X,10X\nVertical Units,V,V\nVertical Scale,1,2\nLabel,,\nTIME,CH1,CH2\nROWS", commas, "TIME|CH1|CH2", ""},
		{"four header rows", "\"TOA5\",\"Site\",\"CR1000\",\"1234\",\"Std.32\"\n\"RECORD\",\"Batt\",\"Temp\"\n\"RN\",\"Volts\",\"Deg C\"\n\"\",\"Min\",\"Avg\"\nROWS", commas, "RECORD|Batt|Temp", ""},
		{"INI sections", "[Header]\nRate=100\nUnit=V\n[Data]\nt;a;b\nROWS", "%v;%v;%v", "t|a|b", ""},
		{"title of equal width", "Wind tunnel run\nalpha CL CD\n------ ---- ----\nROWS", spaces, "alpha|CL|CD", ""},
		{"aligned units", "speed level mass\nknots m kg\nROWS", spaces, "speed|level|mass", ""},
		{"commented units", "# t x v\n# s m m/s\nROWS", spaces, "t|x|v", ""},
		{"comment below the header", "t x v\n# first run today\nROWS", spaces, "t|x|v", ""},
		{"keyword before the names", "Notes on gauge\n\n b1 = 5 2 3.1\nPoints: 4\n\nData:  y  x  z\nROWS", spaces, "y|x|z", ""},
		{"repeated column", "t a t b\nROWS", "%v %v %[1]v %[3]v", "t|a|b", ""},
		{"group row", "Speed,Force,\n,Fx,Fy\nROWS", commas, "Speed|Fx|Fy", ""},
		{"repeated subnames", "Run,Left,Right\n,F,F\nROWS", commas, "Run|Left|Right", ""},
		{"notes with numbers below", "a,b,c\nROWS\nb: flux (W/m2)\n\n(c) The lab, 2001-2024\n", commas, "a|b|c", ""},
		{"summary block below", "a b c\nROWS\nLARGEST ABSOLUTE VALUES FOUND\nNODE 4 4\nVALUE 4.25 6.5\n", spaces, "a|b|c", ""},
		{"one-letter directive", "~Curve\n DEPT.M : depth\n RHOB.K : density\n GR.API : gamma\n~A DEPT RHOB GR\nROWS", spaces, "DEPT|RHOB|GR", ""},
		{"keyword directive", "#! FIELDS time phi psi\n#! SET min -pi\nROWS", spaces, "time|phi|psi", ""},
		{"adjacent exponents", "    x    y    z\nROWS", "%11.4E%11.4E%11.4E", "x|y|z", ""},
		{"notes below", "a,b,c\nROWSChecked,,\n,by the,lab\n", commas, "a|b|c", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			names := strings.Split(c.names, "|")
			content := fillTemplate(c.template, c.rowFormat)
			var columns []string
			for i, name := range names {
				columns = append(columns, fmt.Sprintf("%s=%v|%v|%v|%v", name, layoutValues[0][i], layoutValues[1][i], layoutValues[2][i], layoutValues[3][i]))
			}
			expected := strings.Join(columns, " ") + c.extra
			for _, lineEnd := range []string{"\n", "\r\n"} {
				if actual := tabletest.Read(strings.ReplaceAll(content, "\n", lineEnd), table.Options{}); actual != expected {
					t.Errorf("%s\ngot      %s\nexpected %s", content, actual, expected)
				}
			}
		})
	}
}
