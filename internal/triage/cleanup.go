package triage

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/sqlite"
)

const planLifetime = 30 * time.Minute

// Plan lists groups that the user could leave, those longest silent first.
type Plan struct {
	ID      string
	Expires time.Time
	// SilentSince is the time from which the user has written in none of the groups.
	SilentSince time.Time
	Groups      []Inactive
	// Withheld counts the groups that may not be read, and so cannot be judged.
	Withheld int
}

// Inactive is a group in which the user has not written lately, however busy it is.
type Inactive struct {
	Group chat.Chat
	// LastWritten is zero when no message of the user's is known.
	LastWritten time.Time
	// ShortHistory is true when the known messages do not reach back far enough to be sure.
	ShortHistory bool

	ruledOut bool
}

// Plan finds the groups on Normal watch in which the user has not written for some days. It changes no chat.
func (s *Service) Plan(ctx context.Context, days int) (Plan, error) {
	groups, withheld, err := s.all(ctx, chat.ListQuery{GroupsOnly: true})
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{ID: strings.ToLower(rand.Text()[:16]), SilentSince: s.options.Now().AddDate(0, 0, -days), Withheld: withheld}
	for _, group := range groups {
		if group.Watch == Normal {
			group.Participants = nil
			plan.Groups = append(plan.Groups, Inactive{Group: group.Chat})
		}
	}
	if err := each(ctx, plan.Groups, func(ctx context.Context, candidate *Inactive) error {
		return s.judge(ctx, candidate, plan.SilentSince)
	}); err != nil {
		return Plan{}, err
	}
	plan.Groups = slices.DeleteFunc(plan.Groups, func(candidate Inactive) bool { return candidate.ruledOut })
	slices.SortStableFunc(plan.Groups, func(a, b Inactive) int { return a.LastWritten.Compare(b.LastWritten) })
	plan.Expires = s.options.Now().Add(planLifetime)
	return plan, s.save(ctx, plan)
}

func (s *Service) judge(ctx context.Context, candidate *Inactive, silentSince time.Time) (err error) {
	id := candidate.Group.ID
	if candidate.Group.ReadOnly { // either the user has left, or only admins may write
		group, err := s.chats.Chat(ctx, id)
		if candidate.ruledOut = !slices.ContainsFunc(group.Participants, func(p chat.Person) bool { return p.IsSelf }); candidate.ruledOut {
			return err
		}
	}
	candidate.LastWritten, err = s.newest(ctx, chat.SearchQuery{ChatIDs: []string{id}, OwnOnly: true})
	if candidate.ruledOut = !candidate.LastWritten.Before(silentSince); err != nil || !candidate.LastWritten.IsZero() {
		return err
	}
	older, err := s.newest(ctx, chat.SearchQuery{ChatIDs: []string{id}, Until: silentSince})
	candidate.ShortHistory = older.IsZero()
	return err
}

// newest returns the time of the newest match, and zero when there is none.
func (s *Service) newest(ctx context.Context, query chat.SearchQuery) (time.Time, error) {
	for message, err := range chat.All(func(cursor string) (chat.Page[chat.Message], error) {
		query.Cursor, query.Limit = cursor, 1
		return s.chats.Search(ctx, query)
	}) {
		return message.Time, err
	}
	return time.Time{}, nil
}

func (s *Service) save(ctx context.Context, plan Plan) error {
	encoded, err := json.Marshal(plan)
	if err != nil {
		return err
	}
	return s.db.Transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM plans WHERE expires <= ?`, s.options.Now().UnixMilli()); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO plans VALUES (?, ?, ?, ?, FALSE)`, plan.ID, s.backend, encoded, plan.Expires.UnixMilli())
		return err
	})
}

func (s *Service) load(ctx context.Context, db sqlite.Querier, planID string) (plan Plan, err error) {
	var used bool
	found, err := sqlite.Collect(ctx, db, func(rows *sql.Rows) (encoded []byte, err error) {
		err = rows.Scan(&encoded, &used)
		return encoded, err
	}, `SELECT plan, used FROM plans WHERE id = ? AND backend = ? AND expires > ?`, planID, s.backend, s.options.Now().UnixMilli())
	switch {
	case err != nil:
		return plan, err
	case len(found) == 0:
		return plan, chat.Errorf(chat.NotFound, "there is no such plan, or its 30 minutes are over; make a new one with cleanup_plan")
	case used:
		return plan, chat.Errorf(chat.Validation, "this plan has been applied, and applies only once; get_job shows how that went, and cleanup_plan makes a new one")
	}
	err = json.Unmarshal(found[0], &plan)
	return plan, err
}

// SavedPlan returns a plan that can still be applied, less the groups that may no longer be read.
func (s *Service) SavedPlan(ctx context.Context, planID string) (Plan, error) {
	rules, err := s.chats.Rules()
	if err != nil {
		return Plan{}, err
	}
	plan, err := s.load(ctx, &s.db, planID)
	listed := len(plan.Groups)
	plan.Groups = slices.DeleteFunc(plan.Groups, func(g Inactive) bool { return !rules.On(g.Group).Has(policy.Read) })
	plan.Withheld += listed - len(plan.Groups)
	return plan, err
}

// Claim uses a plan up, for every process. It returns the full IDs of the chosen groups, and the IDs that the plan lacks.
func (s *Service) Claim(ctx context.Context, planID string, chosen []string) (groupIDs, outside []string, err error) {
	err = s.db.Transact(ctx, func(tx *sql.Tx) error {
		plan, err := s.load(ctx, tx, planID)
		if err != nil {
			return err
		}
		groupIDs, outside = plan.pick(chosen)
		for _, id := range groupIDs {
			if _, err := tx.ExecContext(ctx, `REPLACE INTO leaving VALUES (?, ?, ?)`, s.backend, id, plan.SilentSince.UnixMilli()); err != nil {
				return err
			}
		}
		_, err = tx.ExecContext(ctx, `UPDATE plans SET used = TRUE WHERE id = ?`, planID)
		return err
	})
	return groupIDs, outside, err
}

func (p Plan) pick(chosen []string) (groupIDs, outside []string) {
	fullIDs := map[string]string{}
	for _, inactive := range p.Groups {
		for _, id := range inactive.Group.IDs() {
			fullIDs[id] = inactive.Group.ID
		}
	}
	for _, id := range chosen {
		switch full, planned := fullIDs[id]; {
		case !planned:
			outside = append(outside, id)
		case !slices.Contains(groupIDs, full):
			groupIDs = append(groupIDs, full)
		}
	}
	return groupIDs, outside
}
