package excel

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/molf-nn/molf/table"
)

// workbook reads the parts of a SpreadsheetML package (ECMA-376, part 1, section 18)
// as streams. excelize is not used for reading: it ignores XML and CRC errors, and
// extracts large parts to named temporary files.
type workbook struct {
	parts            map[string]*zip.File // by lower-case path
	sheets           []sheetInfo
	sharedStrings    stringTable
	styleKinds       []numberKind // by style index
	uses1904         bool
	needsCalculation bool // the writer asks for all formulas to be calculated on loading
}

type sheetInfo struct {
	Name           string `xml:"name,attr"`
	State          string `xml:"state,attr"`
	RelationshipID string `xml:"id,attr"`
	path           string
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

func openWorkbook(file *io.SectionReader) (*workbook, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, fmt.Errorf("it is not a readable Excel workbook: %w", err)
	}
	b := &workbook{parts: map[string]*zip.File{}}
	for _, part := range archive.File {
		b.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part
	}
	root, _ := b.readRelationships("")
	workbookPath := findTarget(root, "officeDocument")
	errNotWorkbook := errors.New("it is a zip archive but not an Excel workbook; unpack it, or save it as .xlsx or CSV")
	if !strings.HasSuffix(workbookPath, ".xml") {
		return nil, errNotWorkbook
	}
	var content struct {
		Properties struct {
			Date1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			FullCalcOnLoad bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []sheetInfo `xml:"sheets>sheet"`
	}
	if err := b.decodePart(workbookPath, &content); err != nil {
		return nil, err
	}
	if len(content.Sheets) == 0 {
		return nil, errNotWorkbook
	}
	b.sheets, b.uses1904, b.needsCalculation = content.Sheets, content.Properties.Date1904, content.Calculation.FullCalcOnLoad
	relationships, err := b.readRelationships(workbookPath)
	if err != nil {
		return nil, err
	}
	for i, sheet := range b.sheets {
		if k := slices.IndexFunc(relationships, func(r relationship) bool { return r.ID == sheet.RelationshipID }); k >= 0 {
			b.sheets[i].path = relationships[k].Target
		}
	}
	if err := b.readStyles(findTarget(relationships, "styles")); err != nil {
		return nil, err
	}
	if err := b.readSharedStrings(findTarget(relationships, "sharedStrings")); err != nil {
		b.sharedStrings.close()
		return nil, err
	}
	return b, nil
}

// readRelationships returns the relationships of a part, with targets relative to the archive's root.
func (b *workbook) readRelationships(partPath string) ([]relationship, error) {
	directory, name := path.Split(partPath)
	var content struct {
		Relationships []relationship `xml:"Relationship"`
	}
	err := b.decodePart(directory+"_rels/"+name+".rels", &content)
	for i, r := range content.Relationships {
		target, isAbsolute := strings.CutPrefix(r.Target, "/")
		if !isAbsolute {
			target = path.Join(directory, target)
		}
		content.Relationships[i].Target = target
	}
	return content.Relationships, err
}

func findTarget(relationships []relationship, kind string) string {
	for _, r := range relationships {
		if path.Base(r.Type) == kind {
			return r.Target
		}
	}
	return ""
}

// maxTokenBytes bounds one XML token. Escaping expands a character at most tenfold.
const maxTokenBytes = 10 * table.MaxCellBytes

var errCellTooLong = fmt.Errorf("a cell is longer than the limit of %d KB", table.MaxCellBytes>>10)

// partReader reads a part, and fails once it has read remainingBytes more. That bounds
// the memory of encoding/xml, which buffers each token whole.
type partReader struct {
	io.ReadCloser
	remainingBytes int
	limitError     error
}

func (r *partReader) Read(p []byte) (int, error) {
	if r.remainingBytes <= 0 {
		return 0, r.limitError
	}
	n, err := r.ReadCloser.Read(p)
	r.remainingBytes -= n
	return n, err
}

// readPart calls read with a part's content, and names the part in its error.
func (b *workbook) readPart(partPath string, read func(*partReader) error) error {
	part := b.parts[strings.ToLower(partPath)]
	if part == nil {
		return fmt.Errorf("the workbook is damaged: it lacks the part %q", partPath)
	}
	content, err := part.Open()
	if err == nil {
		defer content.Close()
		err = read(&partReader{content, maxTokenBytes, errCellTooLong})
	}
	if _, hasLocation := errors.AsType[*table.Error](err); err == nil || hasLocation || errors.Is(err, errCellTooLong) {
		return err
	}
	return fmt.Errorf("the workbook is damaged: %s: %w", partPath, err)
}

func newDecoder(r *partReader) *xml.Decoder {
	decoder := xml.NewDecoder(bufio.NewReaderSize(r, 32<<10))
	decoder.CharsetReader = charset.NewReaderLabel
	return decoder
}

// decodePart unmarshals a small part, and verifies its CRC.
func (b *workbook) decodePart(partPath string, content any) error {
	const maxPartBytes = 32 << 20
	return b.readPart(partPath, func(r *partReader) error {
		r.remainingBytes, r.limitError = maxPartBytes, fmt.Errorf("it is longer than the limit of %d MB", maxPartBytes>>20)
		if err := newDecoder(r).Decode(content); err != nil {
			return err
		}
		_, err := io.Copy(io.Discard, r)
		return err
	})
}

// walkPart passes each token of a part to visit, until visit returns false.
func (b *workbook) walkPart(partPath string, visit func(xml.Token) (bool, error)) error {
	const maxDepth = 100
	return b.readPart(partPath, func(r *partReader) error {
		for decoder, depth := newDecoder(r), 0; depth <= maxDepth; {
			r.remainingBytes = maxTokenBytes
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			switch token.(type) {
			case xml.StartElement:
				depth++
			case xml.EndElement:
				depth--
			}
			if continues, err := visit(token); !continues || err != nil {
				return err
			}
		}
		return fmt.Errorf("its elements are nested more than %d deep", maxDepth)
	})
}
