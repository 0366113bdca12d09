package mirror

import (
	"context"
	"database/sql"
	"sync"
)

// maxKeptArguments tells the few fixed queries from those that list chats, whose texts are countless.
const maxKeptArguments = 8

// prepared keeps the statements that it runs, since compiling a small query costs more than running it.
type prepared struct {
	db         *sql.DB
	statements sync.Map
}

func (p *prepared) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if len(args) > maxKeptArguments {
		return p.db.QueryContext(ctx, query, args...)
	}
	kept, ok := p.statements.Load(query)
	if !ok {
		statement, err := p.db.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		if kept, ok = p.statements.LoadOrStore(query, statement); ok {
			_ = statement.Close()
		}
	}
	return kept.(*sql.Stmt).QueryContext(ctx, args...)
}
