package workbench

import (
	"encoding/xml"
	"fmt"

	"github.com/guardexec/guardexec/internal/text/safetext"
)

type junitSuites struct {
	XMLName  xml.Name     `xml:"testsuites"`
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Suites   []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
	Skipped *struct{}     `xml:"skipped"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
}

// JUnit renders the results as JUnit XML, with a suite for each file.
func (r Report) JUnit() ([]byte, error) {
	all := junitSuites{Tests: len(r.Results), Failures: r.Failures()}
	for _, result := range r.Results {
		if len(all.Suites) == 0 || all.Suites[len(all.Suites)-1].Name != result.File {
			all.Suites = append(all.Suites, junitSuite{Name: result.File})
		}
		suite := &all.Suites[len(all.Suites)-1]
		test := junitCase{
			Name: safetext.Line(result.Name), Class: result.File, File: result.File, Line: result.Line,
			Time: fmt.Sprintf("%.4f", result.Duration.Seconds()),
		}
		if result.Failure != "" {
			test.Failure = &junitFailure{safetext.Line(result.Failure)}
			suite.Failures++
		} else if result.Skipped {
			test.Skipped = &struct{}{}
		}
		suite.Tests, suite.Cases = suite.Tests+1, append(suite.Cases, test)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, text), err
}
