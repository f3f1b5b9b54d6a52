package secrets

import "encoding/json"

// Exact is a run's secrets on their way to the process that starts the command.
// Its JSON holds the values, as bytes, since a string would lose what is not UTF-8.
type Exact []Secret

// MarshalJSON implements json.Marshaler.
func (e Exact) MarshalJSON() ([]byte, error) {
	values := map[string][]byte{}
	for _, secret := range e {
		values[secret.Name] = []byte(secret.Value)
	}
	return json.Marshal(values)
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Exact) UnmarshalJSON(data []byte) error {
	var values map[string][]byte
	err := json.Unmarshal(data, &values)
	for name, value := range values {
		*e = append(*e, Secret{Name: name, Value: string(value)})
	}
	return err
}
