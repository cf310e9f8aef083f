package judge

import (
	"net/http"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// restsOnBypass says whether an answer may be there only because no NetworkPolicy stops relapse's requests. Where some
// clients are let in, it stands for theirs, unless the line is there to show that others are kept out.
func restsOnBypass(c claim, o scenario.Observation, got *timeline.Probe) bool {
	if got.Bypassed == nil || got.Error != "" {
		return false
	}
	asksIfItAnswers := o.HTTP.Error == "" && o.HTTP.Body == "" && o.HTTP.Status < http.StatusBadRequest
	wantsSilence := o.HTTP.Error != "" && !o.Absent || asksIfItAnswers && o.Absent
	if c.role == showsBug && asksIfItAnswers && !o.Absent || c.role != showsBug && wantsSilence {
		return true
	}
	return c.role.inSignature() && got.Bypassed.Closed && got.Status < http.StatusBadRequest
}
