package excel

import (
	"encoding/xml"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/internal/spool"
	"github.com/molf-nn/molf/table"
)

// textCollector accumulates the text of the <t> and <v> elements of one string or
// cell, without phonetic runs.
type textCollector struct {
	text                   []byte
	isInText, isInPhonetic bool
}

func (c *textCollector) addToken(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		c.isInText = token.Name.Local == "t" || token.Name.Local == "v"
		c.isInPhonetic = c.isInPhonetic || token.Name.Local == "rPh"
	case xml.EndElement:
		c.isInText, c.isInPhonetic = false, c.isInPhonetic && token.Name.Local != "rPh"
	case xml.CharData:
		if c.isInText && !c.isInPhonetic {
			if c.text = append(c.text, token...); len(c.text) > table.MaxCellBytes {
				return errCellTooLong
			}
		}
	}
	return nil
}

// escapePattern matches the ST_Xstring escape of a UTF-16 code unit.
var escapePattern = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// takeText returns the unescaped text, and resets the collector.
func (c *textCollector) takeText() string {
	text := string(c.text)
	if c.text = c.text[:0]; !strings.Contains(text, "_x") {
		return text
	}
	return escapePattern.ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return string(rune(code))
	})
}

// stringTable holds the shared strings end to end: the first maxMemoryBytes in memory,
// and the rest in a temporary file that has no name.
type stringTable struct {
	ends   []int64
	memory []byte
	file   tempFile
}

type tempFile interface {
	io.WriteCloser
	io.ReaderAt
}

func (t *stringTable) add(text string) error {
	const maxMemoryBytes, maxCount = 16 << 20, 1 << 24
	end := int64(len(text))
	if count := len(t.ends); count == maxCount {
		return fmt.Errorf("it has more than the limit of %d strings", maxCount)
	} else if count > 0 {
		end += t.ends[count-1]
	}
	if t.ends = append(t.ends, end); end <= maxMemoryBytes {
		t.memory = append(t.memory, text...)
		return nil
	}
	if t.file == nil {
		file, err := spool.CreateTempFile()
		if err != nil {
			return err
		}
		t.file = file
	}
	if _, err := io.WriteString(t.file, text); err != nil {
		return spool.WrapWriteError(err)
	}
	return nil
}

// lookUp returns the string at a decimal index.
func (t *stringTable) lookUp(indexText string) (string, error) {
	index, err := strconv.Atoi(strings.TrimSpace(indexText))
	if err != nil || index < 0 || index >= len(t.ends) {
		return "", fmt.Errorf("a string index must be from 0 to %d, got %q", len(t.ends)-1, indexText)
	}
	start, end := int64(0), t.ends[index]
	if index > 0 {
		start = t.ends[index-1]
	}
	if end <= int64(len(t.memory)) {
		return string(t.memory[start:end]), nil
	}
	text := make([]byte, end-start)
	_, err = t.file.ReadAt(text, start-int64(len(t.memory)))
	return string(text), err
}

func (t *stringTable) close() {
	if t.file != nil {
		t.file.Close()
	}
}

func (b *workbook) readSharedStrings(partPath string) error {
	if b.parts[strings.ToLower(partPath)] == nil {
		return nil // A cell that refers to a string reports the error.
	}
	var collector textCollector
	return b.walkPart(partPath, func(token xml.Token) (bool, error) {
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "si" {
			return true, b.sharedStrings.add(collector.takeText())
		}
		return true, collector.addToken(token)
	})
}
