package transcode

import (
	"context"
	"fmt"
	"strings"

	"github.com/chatferry/chatferry/probe"
)

// recipeVersion changes whenever the same recipe would give other bytes.
const recipeVersion = 3

// Action is how much has to be done to a file.
type Action string

// The actions, cheapest first.
const (
	ActionNone   Action = "none"   // sent byte for byte
	ActionRemux  Action = "remux"  // the picture is copied; what surrounds it is repaired
	ActionEncode Action = "encode" // the picture is made anew
)

// Plan says what is wrong with a file and what will be done about it.
type Plan struct {
	Source  probe.File
	Action  Action
	Reasons []Reason
	// Warning is something the sender should know that no fix can help.
	Warning string
	// Form, MIME and Extension describe the result. Extension has its dot, and is empty where the source's name can stay.
	Form      Form
	MIME      string
	Extension string

	fix   fix // nil for ActionNone
	heavy bool
}

// fix is the work behind a plan.
type fix interface {
	// recipe spells out everything but the source that decides the result's bytes.
	recipe() string
	// apply writes the job's output, checks it, and returns its facts.
	apply(ctx context.Context, job job) (probe.File, error)
}

func (p *Plan) warn(warning string) {
	p.Warning = strings.TrimPrefix(p.Warning+"; "+warning, "; ")
}

// Heavy reports a video encode, which keeps every core that it is given busy.
func (p Plan) Heavy() bool { return p.heavy }

// Recipe identifies the result for a cache, together with the source's content and [Runner.Encoder].
// Targets that lead to the same bytes share a recipe.
func (p Plan) Recipe() string {
	if p.fix == nil {
		return string(ActionNone)
	}
	return fmt.Sprintf("v%d %s", recipeVersion, p.fix.recipe())
}
