package heif

import (
	"fmt"
	"io"

	"github.com/chatferry/chatferry/internal/bmff"
)

// Extent is a run of bytes in the file.
type Extent struct{ Offset, Length int64 }

// Item is one stored thing: a picture, a tile or a block of metadata.
type Item struct {
	Type string
	// Compressed reports a "mime" item whose content is deflated.
	Compressed bool
	Extents    []Extent

	properties []bmff.Box
	references map[string][]uint64
}

// Read returns the item's bytes.
func (it *Item) Read(file io.ReaderAt) ([]byte, error) {
	var data []byte
	for _, extent := range it.Extents {
		if int64(len(data))+extent.Length > bmff.MaxPayload {
			return nil, fmt.Errorf("%w: an item is too long", bmff.ErrMalformed)
		}
		data = append(data, make([]byte, extent.Length)...)
		if _, err := io.ReadFull(io.NewSectionReader(file, extent.Offset, extent.Length), data[int64(len(data))-extent.Length:]); err != nil {
			return nil, err
		}
	}
	return data, nil
}

func (it *Item) property(kind string) bmff.Box {
	for _, box := range it.properties {
		if box.Type == kind {
			return box
		}
	}
	return bmff.Box{}
}

// items holds a file's items by ID.
type items map[uint64]*Item

func readItems(meta bmff.Box, fileSize int64) (items, error) {
	all := items{}
	if err := all.readInfo(meta.Find("iinf")); err != nil {
		return nil, err
	}
	if err := all.readLocations(meta.Find("iloc").Fields(), meta.Find("idat"), fileSize); err != nil {
		return nil, err
	}
	if err := all.readProperties(meta.Find("iprp")); err != nil {
		return nil, err
	}
	return all, all.readReferences(meta.Find("iref"))
}

// get returns a blank item for an unknown ID, so that what refers to it is read and forgotten.
func (all items) get(id uint64) *Item {
	if item, ok := all[id]; ok {
		return item
	}
	return &Item{references: map[string][]uint64{}}
}

// idSize is the width of IDs and counts, which later versions of each box double.
func idSize(wide bool) int {
	if wide {
		return 4
	}
	return 2
}

func (all items) readInfo(iinf bmff.Box) error {
	version, _ := iinf.Fields().Version()
	for entry := range iinf.Skip(int64(4 + idSize(version > 0))).Children() {
		fields := entry.Fields()
		version, _ := fields.Version()
		id := fields.Uint(idSize(version > 2))
		fields.Skip(2) // protection
		item := &Item{Type: fields.Code(), references: map[string][]uint64{}}
		if item.Type == "mime" {
			fields.Text() // name
			fields.Text() // content type
			item.Compressed = fields.Text() != ""
		}
		if err := fields.Err(); err != nil {
			return err
		}
		all[id] = item
	}
	return nil
}

func (all items) readLocations(fields *bmff.Fields, idat bmff.Box, fileSize int64) error {
	const inItemData = 1
	version, _ := fields.Version()
	sizes := int(fields.Uint(2))
	offsetSize, lengthSize, baseSize, indexSize := sizes>>12, sizes>>8&15, sizes>>4&15, sizes&15
	if version == 0 {
		indexSize = 0
	}
	for range fields.Count(idSize(version > 1), 6) {
		item := all.get(fields.Uint(idSize(version > 1)))
		start, end := int64(0), fileSize
		if version > 0 && fields.Uint(2)&15 == inItemData {
			start, end = idat.Start, idat.End
		}
		fields.Skip(2) // data reference
		base := int64(fields.Uint(baseSize))
		for range fields.Count(2, indexSize+offsetSize+lengthSize) {
			fields.Skip(indexSize)
			extent := Extent{Offset: start + base + int64(fields.Uint(offsetSize)), Length: int64(fields.Uint(lengthSize))}
			if extent.Length == 0 {
				extent.Length = end - extent.Offset
			}
			if extent.Offset < 0 || extent.Offset > end || extent.Length < 0 || extent.Length > end-extent.Offset {
				return fmt.Errorf("an item's %w", bmff.ErrTruncated)
			}
			if item.Extents = append(item.Extents, extent); offsetSize+lengthSize == 0 {
				break // such extents take no room in the table, so a small file could list billions
			}
		}
	}
	return fields.Err()
}

func (all items) readProperties(iprp bmff.Box) error {
	properties := []bmff.Box{{}} // indexes count from 1
	for box := range iprp.Find("ipco").Children() {
		properties = append(properties, box)
	}
	for box := range iprp.Children() {
		if box.Type != "ipma" {
			continue
		}
		fields := box.Fields()
		version, flags := fields.Version()
		indexSize := 1 + int(flags&1)
		for range fields.Count(4, 3) {
			item := all.get(fields.Uint(idSize(version > 0)))
			for range fields.Count(1, indexSize) {
				// The top bit says "essential".
				if index := int(fields.Uint(indexSize) &^ (1 << (8*indexSize - 1))); index < len(properties) {
					item.properties = append(item.properties, properties[index])
				}
			}
		}
		if err := fields.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (all items) readReferences(iref bmff.Box) error {
	version, _ := iref.Fields().Version()
	size := idSize(version > 0)
	for box := range iref.Skip(4).Children() {
		fields := box.Fields()
		from := all.get(fields.Uint(size))
		for range fields.Count(2, size) {
			from.references[box.Type] = append(from.references[box.Type], fields.Uint(size))
		}
		if err := fields.Err(); err != nil {
			return err
		}
	}
	return nil
}
